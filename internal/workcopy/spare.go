package workcopy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// git clean -ffdx removes all that is not tracked, except .git. So the store's files have
// second names there, which take no room. Either set outlives the other's removal.

func refreshSpare(root string) error {
	store := filepath.Join(root, storePath)
	if !hasRepository(root) || !exists(filepath.Join(store, recordName)) {
		return nil
	}
	err := mirror(store, filepath.Join(root, sparePath))
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) { // a file system with no hard links
		return nil
	}
	return err
}

func (w Workspace) restoreFromSpare() error {
	store, spare := filepath.Join(w.root, storePath), filepath.Join(w.root, sparePath)
	if exists(filepath.Join(store, recordName)) || !exists(filepath.Join(spare, recordName)) {
		return nil
	}
	w.notify("%s has been removed; taking the baseline and the checkpoints back from %s", StateName, sparePath)
	return mirror(spare, store)
}

// mirror links new objects, then the record, and then removes old objects, so that the copy is always whole.
func mirror(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	wanted, err := namesIn(from)
	there, errThere := namesIn(to)
	if err := cmp.Or(err, errThere); err != nil {
		return err
	}
	for _, name := range without(wanted, there) {
		if name != recordName {
			err = cmp.Or(err, os.Link(join(from, name), join(to, name)))
		}
	}
	if err == nil && !isSameFile(join(from, recordName), join(to, recordName)) {
		next := join(to, rand.Text())
		err = cmp.Or(os.Link(join(from, recordName), next), os.Rename(next, join(to, recordName)))
	}
	for _, name := range without(there, wanted) {
		if err == nil {
			err = os.Remove(join(to, name))
		}
	}
	return err
}

func namesIn(path string) ([]string, error) {
	d, err := openDir(path)
	if err != nil {
		return nil, err
	}
	defer d.close()
	return d.names()
}

func without(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
