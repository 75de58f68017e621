package workcopy

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxDiffed bounds the patch, and each file in it. git apply takes no patch of twice this size.
const maxDiffed = 512 << 20

// Diff returns the changes that Status lists as a patch for git apply, and notes those that a patch cannot carry.
// It is made whole, so that a slow reader does not keep the workspace locked.
func (w Workspace) Diff(c Comparison) (text []byte, err error) {
	err = w.do(func(s *session) error {
		changes, err := s.changes(c)
		if err != nil {
			return err
		}
		p := s.newPatch(c)
		var leftOut []string
		for _, change := range changes {
			before, after, err := s.versions(change)
			if err != nil {
				return err
			}
			if !p.add(change.Path, before, after) {
				leftOut = append(leftOut, change.Path)
			}
			if p.Len() > maxDiffed {
				return errHugePatch(change.Path)
			}
		}
		if text = p.Bytes(); leftOut != nil {
			s.notify("a patch has no empty directories, and no modes but a file's x; that leaves out %d of the changes, such as %s", len(leftOut), leftOut[0])
		}
		return nil
	})
	return text, err
}

func errHugePatch(path string) error {
	return fmt.Errorf("with %s, the patch would hold more than %d MiB; ignore such files, and copy them by hand", path, maxDiffed>>20)
}

// newPatch fits the source's repository, if there is one: git apply takes paths from its top, and checks digests of its kind.
func (s *session) newPatch(c Comparison) *patch {
	p := &patch{newHash: sha1.New}
	if !c.Source || len(s.Source) == 0 {
		return p
	}
	place := askGit(string(s.Source), "rev-parse", "--show-object-format", "--show-prefix")
	kind, prefix, _ := strings.Cut(place, "\n")
	if p.prefix = strings.TrimSuffix(prefix, "\n"); kind == "sha256" {
		p.newHash = sha256.New
	}
	return p
}

// versions returns neither for a directory.
func (s *session) versions(c Change) (before, after version, err error) {
	if strings.HasSuffix(c.Path, "/") {
		return before, after, nil
	}
	if c.before != nil {
		if s.store.isLooseOver(c.before.id, maxDiffed) {
			return before, after, errHugePatch(c.Path)
		}
		before.mode = gitMode(c.before)
		before.content, err = s.store.get(c.before.id, nil)
	}
	if c.after != nil && err == nil {
		after.mode = gitMode(c.after)
		after.content, err = readEntry(filepath.Join(s.Dir(), c.Path), c.after)
	}
	return before, after, err
}

func readEntry(path string, n *node) ([]byte, error) {
	if n.isLink() {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	if n.stamp.size > maxDiffed {
		return nil, errHugePatch(path)
	}
	f, err := os.OpenFile(path, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, n.stamp.size+bytes.MinRead))
	_, err = io.Copy(content, io.LimitReader(f, maxDiffed+1))
	if content.Len() > maxDiffed {
		return nil, errHugePatch(path)
	}
	return content.Bytes(), err
}

func gitMode(n *node) uint32 {
	switch {
	case n.isLink():
		return unix.S_IFLNK
	case n.mode&unix.S_IXUSR != 0:
		return unix.S_IFREG | 0o755
	default:
		return unix.S_IFREG | 0o644
	}
}
