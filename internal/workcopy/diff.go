package workcopy

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// maxDiffed bounds the patch, and each file in it. git apply takes no patch of twice this size.
const maxDiffed = 512 << 20

// Diff returns the changes that Status lists as a patch for git apply, and notes those that a patch cannot carry.
// It is made whole, so that a slow reader does not keep the workspace locked.
func (w Workspace) Diff(c Comparison) (text []byte, err error) {
	err = w.do(func(s *session) error {
		// The new content passes through the store, where it cannot change.
		changes, err := s.changes(c, true)
		if err := cmp.Or(err, s.store.flush()); err != nil {
			return err
		}
		text, err = s.patchOf(changes, s.newPatch(c))
		return cmp.Or(err, s.collect())
	})
	return text, err
}

func (s *session) patchOf(changes []Change, p *patch) ([]byte, error) {
	var leftOut []string
	for _, change := range changes {
		before, errBefore := s.versionOf(change.Path, change.before)
		after, errAfter := s.versionOf(change.Path, change.after)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		if !p.add(change.Path, before, after) {
			leftOut = append(leftOut, change.Path)
		}
		if p.Len() > maxDiffed {
			return nil, errHugePatch(change.Path)
		}
	}
	if leftOut != nil {
		s.notify("a patch has no empty directories, and no modes but a file's x; that leaves out %d of the changes, such as %s", len(leftOut), leftOut[0])
	}
	return p.Bytes(), nil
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

func (s *session) versionOf(path string, n *node) (version, error) {
	if n == nil || n.isDir() {
		return version{}, nil
	}
	if s.store.isLooseOver(n.id, maxDiffed) {
		return version{}, errHugePatch(path)
	}
	content, err := s.store.get(n.id, nil)
	return version{gitMode(n), content}, err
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
