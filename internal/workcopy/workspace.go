// Package workcopy keeps managed working copies: a workspace made from a source
// directory, with a baseline, checkpoints and branches.
//
// Each of those is a snapshot: a tree of objects in a store, named by their
// hashes. A command locks the workspace, scans a working copy with the help of
// an index of what was there before, and commits by replacing one small record.
package workcopy

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/boxgate/boxgate/internal/files"
)

// StateName is the entry at the top of a workspace that holds its state.
const StateName = files.StateName

// The state lies one level down, for the reason that hideFromGit gives.
const (
	statePath    = StateName + "/state"
	branchesPath = statePath + "/branches"
	dataPath     = statePath + "/data"
	scratchPath  = statePath + "/scratch"
	storePath    = statePath + "/store"
	sparePath    = files.SparePath
)

// Hidden are the paths, from [Workspace.Dir], that are not the project's and that tools should not show.
var Hidden = []string{StateName, sparePath}

// Notify tells the user something that is not a command's result.
type Notify func(format string, args ...any)

// A Workspace is the root working copy of a managed directory, or one of its branches.
type Workspace struct {
	root   string // absolute, with no symbolic link
	branch string // empty for the root
	notify Notify
}

// Dir is where the project's files are.
func (w Workspace) Dir() string {
	if w.branch == "" {
		return w.root
	}
	return filepath.Join(w.root, branchesPath, w.branch)
}

// DataDir makes and returns a private directory of this working copy, which no snapshot holds.
func (w Workspace) DataDir() (string, error) {
	return w.dataDir(), os.MkdirAll(w.dataDir(), 0o700)
}

// ServingName is the file in a [Workspace.DataDir] that its server keeps locked.
const ServingName = "serving.json"

// IsServed reports whether a server has that lock.
func IsServed(dataDir string) bool {
	file, err := os.Open(filepath.Join(dataDir, ServingName))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// BranchName returns "" for the root.
func (w Workspace) BranchName() string { return w.branch }

func (w Workspace) dataDir() string { return filepath.Join(w.root, dataPath, w.key()) }

// key names the working copy in the state's file names.
func (w Workspace) key() string {
	if w.branch == "" {
		return "_root" // which is no branch's name
	}
	return w.branch
}

// at returns another working copy of the same root.
func (w Workspace) at(branch string) Workspace {
	w.branch = branch
	return w
}
