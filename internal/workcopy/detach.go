package workcopy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/hostpath"
)

// A copy of a repository can still lead git to the original: by a .git that points
// elsewhere, by its list of linked worktrees, and by core.worktree. This file cuts those ties.

// detachRepositories changes a scan of the source, at path and below. It returns
// the paths of the repositories, in whose copies forgetWorktrees has the rest to do.
func (s *scanner) detachRepositories(n *node, source, path string) (repositories []string, err error) {
	for i := 0; i < len(n.children) && err == nil; i++ {
		child := &n.children[i]
		if child.name == ".git" {
			if err = s.detach(child, source, join(source, path)); child.isDir() {
				repositories = append(repositories, join(path, child.name))
			}
		} else if child.isDir() {
			var below []string
			below, err = s.detachRepositories(child, source, join(path, child.name))
			repositories = append(repositories, below...)
		}
	}
	return repositories, err
}

func (s *scanner) detach(git *node, source, worktree string) error {
	own, relative := gitDirOf(worktree)
	if own == "" {
		return nil
	}
	common := own
	if text, err := os.ReadFile(join(own, "commondir")); err == nil {
		common = resolve(own, string(text))
	}
	if !git.isDir() && relative && common == own && hostpath.Within(source, own) {
		return nil // a submodule, whose pointer leads into the copy
	}
	if !git.isDir() || common != own {
		*git = node{name: git.name}
		if err := s.scan(common, git); err != nil {
			return err
		}
	}
	if common != own { // a linked worktree, which has its own HEAD, index and the like
		var its node
		if err := s.scan(own, &its); err != nil {
			return err
		}
		git.children = slices.DeleteFunc(git.children, func(n node) bool { return !slices.Contains(sharedByWorktrees, n.name) })
		overlay(git, &its)
	}
	git.children = slices.DeleteFunc(git.children, func(n node) bool {
		return slices.Contains([]string{"worktrees", "commondir", "gitdir", "locked", filepath.Base(sparePath)}, n.name)
	})
	return s.inlineLinks(git, common)
}

var sharedByWorktrees = []string{"config", "description", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "reftable", "rr-cache", "shallow"}

// inlineLinks copies what a repository shares with another by symbolic links, as those of git-new-workdir and repo do.
func (s *scanner) inlineLinks(git *node, path string) error {
	for i := range git.children {
		child := &git.children[i]
		if !child.isLink() || !slices.Contains(sharedByWorktrees, child.name) {
			continue
		}
		target, err := filepath.EvalSymlinks(join(path, child.name))
		if err != nil {
			*child = node{name: child.name}
			continue
		}
		parent, err := openDir(filepath.Dir(target))
		if err != nil {
			return err
		}
		shared := node{name: filepath.Base(target)}
		err = s.entry(parent, ".git", &shared)
		if parent.close(); err != nil {
			return err
		}
		shared.name = child.name
		*child = shared
	}
	return nil
}

// gitDirOf returns the repository that a worktree's .git is or leads to, if any, and whether it does so by a relative path.
func gitDirOf(worktree string) (path string, relative bool) {
	target, err := os.Readlink(join(worktree, ".git"))
	if err != nil {
		target = ".git"
	}
	if info, err := os.Stat(join(worktree, ".git")); err == nil && info.Mode().IsRegular() && info.Size() < 1<<16 {
		text, _ := os.ReadFile(join(worktree, ".git")) // what cannot be read leads nowhere
		target = strings.TrimPrefix(string(text), "gitdir: ")
	}
	if path = resolve(worktree, target); path == "" || !exists(join(path, "HEAD")) {
		return "", false
	}
	return path, !filepath.IsAbs(target)
}

// resolve takes a path as git writes it in a file.
func resolve(base, line string) string {
	path := strings.TrimRight(line, "\r\n")
	if !filepath.IsAbs(path) {
		path = join(base, path)
	}
	path, _ = filepath.EvalSymlinks(path) // empty if there is none
	return path
}

func overlay(under, over *node) {
	var children []node
	for lower, upper := range paired(under.children, over.children) {
		if lower.isDir() && upper.isDir() {
			overlay(lower, upper)
			upper = nil
		}
		children = append(children, *cmp.Or(upper, lower))
	}
	under.children = children
}

// forgetWorktrees makes each repository's worktree the directory that holds it.
func forgetWorktrees(top string, repositories []string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	setting := regexp.MustCompile(`(?im)^[ \t]*(worktree[ \t]*=.*|bare[ \t]*=[ \t]*true[ \t]*)\n`)
	for _, repository := range repositories {
		for _, name := range []string{"config", "config.worktree"} {
			config, err := root.ReadFile(join(repository, name))
			if err == nil && setting.Match(config) {
				err = root.WriteFile(join(repository, name), setting.ReplaceAll(config, nil), 0o644)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
