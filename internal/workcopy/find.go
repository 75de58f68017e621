package workcopy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Find returns the workspace or branch at named; with no name, the one that the
// process stands in, or else the last used. It records it as the last used.
func Find(named string, notify Notify) (Workspace, error) {
	w, err := locate(named)
	if err != nil {
		return w, err
	}
	w.notify = notify
	w.remember()
	return w, nil
}

func locate(named string) (Workspace, error) {
	if named != "" {
		path, err := realPath(named)
		if err != nil {
			return Workspace{}, err
		}
		if w, found := around(path); found && w.Dir() == path {
			return w, nil
		}
		return Workspace{}, fmt.Errorf(`%s is not a managed workspace; "boxgate serve --cow-source DIR" makes one`, named)
	}
	if w, found := stoodIn(); found {
		return w, nil
	}
	if w, found := lastUsed(); found {
		return w, nil
	}
	return Workspace{}, errors.New(`this directory is not in a managed workspace, and there is no last used one; ` +
		`name one with --workspace-root, or make one with "boxgate serve --cow-source DIR"`)
}

func stoodIn() (Workspace, bool) {
	path, err := realPath(".")
	if err != nil {
		return Workspace{}, false
	}
	return around(path)
}

// around returns the innermost working copy that holds path.
func around(path string) (Workspace, bool) {
	root := path
	for ; !isManaged(root); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return Workspace{}, false
		}
	}
	w := Workspace{root: root}
	if rest, inBranch := strings.CutPrefix(path, filepath.Join(root, branchesPath)+"/"); inBranch {
		w.branch, _, _ = strings.Cut(rest, "/")
	}
	return w, true
}

func isManaged(root string) bool {
	return exists(filepath.Join(root, storePath, recordName)) || exists(filepath.Join(root, sparePath, recordName))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// realPath makes a path absolute and resolves its links, as far as it exists.
func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(abs)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = realPath(filepath.Dir(abs))
		return filepath.Join(resolved, filepath.Base(abs)), err
	}
	return resolved, err
}

// inHome returns a path in boxgate's directory in the user's home, which it makes.
func inHome(name string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".boxgate", name), os.MkdirAll(filepath.Join(home, ".boxgate"), 0o700)
}

// pointerName is the file in home that holds the directory of the last used working copy.
const pointerName = "last-workspace"

func pointed() string {
	home, _ := os.UserHomeDir()
	path, err := os.ReadFile(filepath.Join(home, ".boxgate", pointerName))
	if err != nil || home == "" {
		return ""
	}
	return strings.TrimSuffix(string(path), "\n")
}

func lastUsed() (Workspace, bool) {
	path := pointed()
	if !filepath.IsAbs(path) {
		return Workspace{}, false
	}
	w, found := around(path)
	return w, found && w.Dir() == path
}

// remember is a convenience, so a home that cannot be written fails no command.
func (w Workspace) remember() {
	if pointed() == w.Dir() {
		return
	}
	pointer, err := inHome(pointerName)
	if err == nil {
		err = renameio.WriteFile(pointer, []byte(w.Dir()+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(pointer)))
	}
	if err != nil {
		w.notify("could not record the last used workspace: %v", err)
	}
}
