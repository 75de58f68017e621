package workcopy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/boxgate/boxgate/internal/hostpath"
)

var errTaken = errors.New("choose another --workspace-root")

// Open makes or reuses the workspace of source at root, and records it as the last used.
//
// With no root, it is one in the user's home that is named after the source.
// With no source, a new workspace starts from what root holds.
// With neither, it is the one that the process stands in, or else an empty one in home.
func Open(source, root string, notify Notify) (w Workspace, err error) {
	if source != "" {
		if source, err = checkSource(source); err != nil {
			return w, err
		}
	}
	roots := []string{root}
	if root == "" {
		if roots, err = usualRoots(source); err != nil {
			return w, err
		}
	}
	for _, root := range roots {
		if w, err = openAt(source, root, notify); !errors.Is(err, errTaken) {
			break
		}
	}
	if err == nil {
		w.remember()
	}
	return w, err
}

func checkSource(named string) (string, error) {
	source, err := realPath(named)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the source %s is not a directory", named)
	}
	return source, nil
}

// usualRoots returns the places to try in turn.
func usualRoots(source string) ([]string, error) {
	if w, found := stoodIn(); found && source == "" {
		return []string{w.Dir()}, nil
	}
	parent, err := inHome("workspace")
	if err != nil {
		return nil, fmt.Errorf("%w; name a directory with --workspace-root", err)
	}
	if source == "" {
		return []string{filepath.Join(parent, "default")}, nil
	}
	stem, sum := filepath.Join(parent, filepath.Base(source)), sha256.Sum256([]byte(source))
	plain, unique := stem+"-cow", fmt.Sprintf("%s-%x-cow", stem, sum[:4])
	if exists(unique) {
		return []string{unique}, nil
	}
	return []string{plain, unique}, nil
}

func openAt(source, named string, notify Notify) (Workspace, error) {
	root, err := realPath(named)
	if err != nil {
		return Workspace{}, err
	}
	if source != "" && (hostpath.Within(source, root) || hostpath.Within(root, source)) {
		return Workspace{}, fmt.Errorf("the source %s and the workspace %s lie one in the other, and the source must not be written to; "+
			"choose a --workspace-root outside it", source, root)
	}
	w, found := around(root)
	if !found || w.Dir() != root {
		w = Workspace{root: root}
	}
	w.notify = notify
	if err := w.makeOnce(source); err != nil {
		return w, err
	}
	return w, w.do(func(s *session) error {
		if source != "" && source != string(s.Source) {
			return fmt.Errorf("the workspace %s was not made from %s; %w", root, source, errTaken)
		}
		return nil
	})
}

// makeOnce makes the workspace unless it is there. Until its record is written, nothing but state is.
func (w Workspace) makeOnce(source string) error {
	if err := os.MkdirAll(w.root, 0o700); err != nil {
		return err
	}
	lock, err := w.lock()
	if err != nil {
		return err
	}
	defer lock.close()
	if isManaged(w.root) {
		return nil
	}
	names, err := lock.names()
	if err != nil {
		return err
	}
	if source != "" && slices.ContainsFunc(names, func(name string) bool { return name != StateName }) {
		return fmt.Errorf("%s is neither empty nor a managed workspace; %w", w.root, errTaken)
	}
	if err := w.checkState(); err != nil {
		return err
	}
	s, err := w.begin(record{Format: format, Source: []byte(source)})
	if err != nil {
		return err
	}
	defer s.end()
	if source == "" {
		return s.adopt()
	}
	return s.copySource()
}
