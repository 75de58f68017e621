package workcopy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/tree"
)

// A session is one command's hold on a workspace and all its branches.
type session struct {
	Workspace
	record
	store   *store
	scratch scratch
}

// do runs a command alone, after finishing any that was killed.
func (w Workspace) do(command func(*session) error) error {
	lock, err := w.lock()
	if err != nil {
		return err
	}
	defer lock.close()
	if err := w.checkState(); err != nil {
		return err
	}
	if err := w.restoreFromSpare(); err != nil {
		return err
	}
	r, err := readRecord(w.root)
	if err != nil {
		return err
	}
	s, err := w.begin(r)
	if err != nil {
		return err
	}
	defer s.end()
	if err := s.resume(); err != nil {
		return err
	}
	if err := s.dropStray(); err != nil {
		return err
	}
	if w.branch != "" {
		if err := s.needBranch(w.branch); err != nil {
			return err
		}
	}
	if err := command(s); err != nil {
		return err
	}
	if len(s.store.packs) > maxPacks {
		return s.collect()
	}
	return nil
}

// checkState refuses state that someone else has put above the user's directory, or that leads elsewhere.
func (w Workspace) checkState() error {
	for _, name := range []string{StateName, statePath, storePath, branchesPath, dataPath, sparePath} {
		path := filepath.Join(w.root, name)
		if stat, err := anywhere.lstat(path); err == nil && (!isOurs(&stat) || modeOf(&stat)&unix.S_IFMT != unix.S_IFDIR) {
			return fmt.Errorf("%s is not a directory of your own; work as its owner, or name another workspace", path)
		}
	}
	return nil
}

// lock is on the workspace's own directory, which no cleaning removes. The kernel ends it with the process.
func (w Workspace) lock() (dir, error) {
	d, err := openDir(w.root)
	if err != nil {
		return d, err
	}
	waiting := time.AfterFunc(2*time.Second, func() { w.notify("waiting for another command in %s", w.root) })
	defer waiting.Stop()
	if _, err := uninterrupted(func() (int, error) { return 0, unix.Flock(d.fd, unix.LOCK_EX) }); err != nil {
		d.close()
		return d, d.failed("lock", "", err)
	}
	return d, nil
}

func (w Workspace) begin(r record) (s *session, err error) {
	s = &session{Workspace: w, record: r}
	for _, path := range []string{storePath, branchesPath} {
		if err := os.MkdirAll(filepath.Join(w.root, path), 0o700); err != nil {
			return nil, err
		}
	}
	s.warn("hide the workspace's state from git", hideFromGit(w.root))
	if s.scratch, err = openScratch(filepath.Join(w.root, scratchPath)); err != nil {
		return nil, err
	}
	if s.store, err = openStore(filepath.Join(w.root, storePath), s.scratch); err != nil {
		s.scratch.close()
		return nil, err
	}
	return s, nil
}

// end sees to git again, since the command may have replaced the repository.
func (s *session) end() {
	s.store.close()
	s.scratch.close()
	s.warn("tidy up", errors.Join(tree.Remove(s.scratch.path), hideFromGit(s.root), refreshSpare(s.root)))
}

func (s *session) warn(what string, err error) {
	if err != nil {
		s.notify("could not %s: %v", what, err)
	}
}

// commit makes the new objects last, and then the record that names them.
func (s *session) commit() error {
	text, err := json.MarshalIndent(s.record, "", "  ")
	if err := cmp.Or(err, s.store.flush()); err != nil {
		return err
	}
	return s.store.replace(recordName, text)
}
