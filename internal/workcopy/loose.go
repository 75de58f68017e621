package workcopy

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A loose object is a file named by its digest: a reflink with this suffix, or else a scrambled copy.
const (
	cloneSuffix = ".clone"
	minCloned   = 64 << 10 // a smaller file is written sooner than it is cloned
)

func isClone(name string) bool { return strings.HasSuffix(name, cloneSuffix) }

// takeClone returns no digest if the file system has no reflinks. It hashes the clone, which cannot change.
func (s *store) takeClone(fd int) (id digest, _ error) {
	name := rand.Text()
	if s.scratch.clone(fd, name) != nil {
		s.noClones.Store(true)
		return id, nil
	}
	f, err := os.Open(s.scratch.join(name))
	if err != nil {
		return id, err
	}
	defer f.Close()
	if id, err = (stream{from: int(f.Fd()), to: nowhere, size: math.MaxInt64}).run(); err != nil {
		return id, err
	}
	return id, cmp.Or(f.Chmod(0o400), s.addLoose(f, id, cloneSuffix))
}

// takeLarge only hashes a file that looks familiar, unless it turns out to be new.
func (s *store) takeLarge(fd int, size int64, keep, familiar bool) (digest, error) {
	if !keep || familiar {
		if id, err := (stream{from: fd, to: nowhere, size: size}).run(); err != nil || !keep || s.has(id) {
			return id, err
		}
		if _, err := unix.Seek(fd, 0, io.SeekStart); err != nil {
			return digest{}, err
		}
	}
	f, err := s.scratch.newFile()
	if err != nil {
		return digest{}, err
	}
	defer f.Close()
	id, err := stream{from: fd, to: int(f.Fd()), size: size, scrambleOut: true}.run()
	if err != nil {
		return id, err
	}
	return id, s.addLoose(f, id, "")
}

func (s *store) addLoose(f *os.File, id digest, suffix string) error {
	if s.has(id) {
		return os.Remove(f.Name())
	}
	name := id.String() + suffix
	if err := s.install(f, name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loose[id] = name
	return nil
}

func (s *store) isLooseOver(id digest, size int64) bool {
	stat, err := s.lstat(s.loose[id])
	return err == nil && stat.Size > size
}

// createLoose makes a file with a loose object's content, and returns it open.
func (s *store) createLoose(d dir, name string, id digest) (fd int, err error) {
	stored := s.loose[id]
	from, err := s.open(stored, unix.O_RDONLY, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(from)
	content := stream{from: from, to: nowhere, size: math.MaxInt64, scrambledIn: !isClone(stored), unhashed: s.hasty}
	if isClone(stored) && d.clone(from, name) == nil {
		if fd, err = d.open(name, unix.O_RDONLY, 0); s.hasty {
			return fd, err
		}
	} else {
		fd, err = d.open(name, createFlags, 0o600)
		content.to = fd
	}
	if err != nil {
		return -1, err
	}
	got, err := content.run()
	if err == nil && !s.hasty && got != id {
		return fd, s.damaged(stored)
	}
	return fd, d.failed("write", name, err)
}

const nowhere = -1

// A stream hashes up to size bytes of a file, and copies them with holes for runs of zeros.
type stream struct {
	from, to                 int
	size                     int64
	scrambledIn, scrambleOut bool
	unhashed                 bool
}

var zeros [128 << 10]byte

func (s stream) run() (id digest, _ error) {
	b, hash := buffers.Get().(*buffer), sha256.New()
	defer buffers.Put(b)
	for offset := int64(0); ; {
		chunk, err := readFull(s.from, b[:min(int64(len(zeros)), s.size-offset)])
		if err != nil {
			return id, err
		}
		if len(chunk) == 0 {
			if s.to != nowhere {
				err = unix.Ftruncate(s.to, offset)
			}
			return digest(hash.Sum(nil)), err
		}
		if s.scrambledIn {
			scramble(chunk)
		}
		if !s.unhashed {
			hash.Write(chunk)
		}
		if s.scrambleOut {
			scramble(chunk)
		}
		if s.to != nowhere && !bytes.Equal(chunk, zeros[:len(chunk)]) {
			if err := writeAt(s.to, chunk, offset); err != nil {
				return id, err
			}
		}
		offset += int64(len(chunk))
	}
}
