package tree

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/klauspost/compress/zstd"
)

// maxDepth bounds the descriptors that are open at once, one for each level.
const maxDepth = 1024

// Pack writes dir to a zstd-compressed tar file, which has its name only once
// it is on disk and has been read back whole. Sockets and devices are left out.
func Pack(ctx context.Context, dir, archive string) error {
	partial := archive + ".partial"
	f, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	defer f.Close()

	compressor, err := zstd.NewWriter(f, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	p := &packer{ctx: ctx, out: tar.NewWriter(compressor), linked: map[uint64]string{}}
	if err := p.addTop(dir); err != nil {
		return fmt.Errorf("archiving: %w", err)
	}
	if err := errors.Join(p.out.Close(), compressor.Close(), f.Sync()); err != nil {
		return fmt.Errorf("archiving: %w", err)
	}
	entries := 0
	err = readArchive(ctx, partial, func(*tar.Header, io.Reader) error { entries++; return nil })
	if err != nil || entries != p.entries {
		return errors.Join(fmt.Errorf("the archive read back with %d of %d entries", entries, p.entries), err)
	}
	return commit(partial, archive)
}

// commit renames a file or directory so that a power cut cannot undo it.
func commit(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

type packer struct {
	ctx     context.Context
	out     *tar.Writer
	linked  map[uint64]string // the first name of each file that has several, by inode
	entries int
}

func (p *packer) addTop(dir string) error {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	return p.add(parent, filepath.Base(dir), ".")
}

// add archives the entry called base in parent, under the given name.
func (p *packer) add(parent *os.Root, base, name string) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	info, err := parent.Lstat(base)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch stat := info.Sys().(*syscall.Stat_t); info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeNamedPipe:
		header.Typeflag = tar.TypeFifo
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = parent.Readlink(base); err != nil {
			return err
		}
	case 0:
		if header.Linkname = p.linked[stat.Ino]; header.Linkname != "" {
			header.Typeflag = tar.TypeLink
			break
		}
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if stat.Nlink > 1 {
			p.linked[stat.Ino] = name
		}
	default:
		return nil
	}
	if header.Typeflag != tar.TypeDir && header.Size == 0 {
		return p.begin(header)
	}

	// Without root, the gateway must give itself leave to read what the box locked.
	if readable := info.Mode().Perm() | 0o500; info.Mode()&0o400 == 0 || info.IsDir() && info.Mode()&0o100 == 0 {
		if err := parent.Chmod(base, readable); err != nil {
			return err
		}
		defer parent.Chmod(base, info.Mode().Perm()) //nolint:errcheck // matters only if this attempt fails too
	}
	if info.IsDir() {
		return p.addDir(parent, base, header)
	}
	return p.addFile(parent, base, header)
}

func (p *packer) begin(header *tar.Header) error {
	p.entries++
	if err := p.out.WriteHeader(header); err != nil {
		return fmt.Errorf("%s: %w", header.Name, err)
	}
	return nil
}

func (p *packer) addFile(parent *os.Root, base string, header *tar.Header) error {
	f, err := parent.Open(base)
	if err != nil {
		return err
	}
	defer f.Close()
	layout, err := layoutOf(f, header.Size)
	if err != nil {
		return err
	}
	layout.describe(header)
	if err := p.begin(header); err != nil {
		return err
	}
	_, err = io.Copy(p.out, interruptible{p.ctx, layout.read(f)})
	return err
}

func (p *packer) addDir(parent *os.Root, base string, header *tar.Header) error {
	if err := p.begin(header); err != nil {
		return err
	}
	if strings.Count(header.Name, "/") >= maxDepth {
		return fmt.Errorf("directories are nested more than %d deep", maxDepth)
	}
	return eachChild(parent, base, func(dir *os.Root, child fs.DirEntry) error {
		return p.add(dir, child.Name(), path.Join(header.Name, child.Name()))
	})
}

// interruptible lets a context end the reading of a huge file.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
