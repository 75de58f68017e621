package workcopy

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// hideFromGit keeps the state out of git's sight, and out of the reach of git clean -fdx.
//
// That command spares a nested repository, so the state directory looks like one. It is bare, which
// also stops git in a branch that has no repository from finding the root's. An exclude line hides it.
//
// Until there is a repository to hold that line, a .gitignore does. A link to the repository
// to come makes git clean spare that file too, while git status still looks inside and reads it.
func hideFromGit(root string) error {
	var err error
	stub := filepath.Join(root, statePath, ".git")
	if !exists(stub + "/HEAD") {
		err = errors.Join(os.MkdirAll(stub+"/objects", 0o700), os.MkdirAll(stub+"/refs", 0o700),
			os.WriteFile(stub+"/config", []byte("[core]\n\trepositoryformatversion = 0\n\tbare = true\n"), 0o600),
			os.WriteFile(stub+"/HEAD", []byte("ref: refs/heads/main\n"), 0o600))
	}
	ignore, link := filepath.Join(root, StateName, ".gitignore"), filepath.Join(root, StateName, ".git")
	if !exists(ignore) {
		err = cmp.Or(err, os.WriteFile(ignore, []byte("*\n"), 0o600))
	}
	if hasRepository(root) {
		return cmp.Or(err, excludeState(root), os.RemoveAll(link))
	}
	if !exists(link) {
		err = cmp.Or(err, os.Symlink("../.git", link))
	}
	return err
}

func hasRepository(dir string) bool {
	info, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil && info.IsDir() && exists(filepath.Join(dir, ".git", "HEAD"))
}

func excludeState(dir string) error {
	if !hasRepository(dir) {
		return nil
	}
	if err := appendExclude(dir); !errors.Is(err, fs.ErrPermission) { // in a read-only repository, the .gitignore has to do
		return err
	}
	return nil
}

func appendExclude(dir string) error {
	const path, line = ".git/info/exclude", "\n/" + StateName + "/\n"
	root, err := os.OpenRoot(dir) // a link must not lead the write to the source
	if err != nil {
		return err
	}
	defer root.Close()
	rules, err := root.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = root.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil || bytes.Contains(rules, []byte(line)) {
		return err
	}
	f, err := root.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return cmp.Or(err, f.Close())
}

// askGit is for commands that only read. With no git or no repository, the answer is empty.
func askGit(dir string, args ...string) string {
	var answer strings.Builder
	if index, err := os.Stat(filepath.Join(dir, ".git", "index")); err == nil {
		answer.Grow(int(index.Size())) // growing by steps would cost more than git does
	}
	git := exec.Command("git", append([]string{"-C", dir, "-c", "core.fsmonitor="}, args...)...)
	if git.Stdout = &answer; git.Run() != nil {
		return ""
	}
	return answer.String()
}
