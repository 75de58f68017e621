// Package gitarchive pushes a box's commits to the operator's remote. The box makes
// a bundle and the gateway pushes that, so the credential never enters a box.
package gitarchive

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// MaxBundle is the most that one push can add.
	MaxBundle = 1 << 30
	timeout   = 10 * time.Minute
)

// A Remote is a repository that the gateway's own git can push to.
type Remote struct {
	url, authorization string
	scratch            string
}

// New checks a remote's URL. Work in progress goes under the directory scratch.
func New(remote, scratch string) (*Remote, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git_archive needs git on the gateway's PATH")
	}
	r := &Remote{url: remote, scratch: scratch}
	if !strings.HasPrefix(remote, "http://") && !strings.HasPrefix(remote, "https://") {
		if !strings.Contains(remote, ":") {
			r.url, _ = filepath.Abs(remote) // git runs elsewhere
		}
		return r, nil
	}
	u, err := url.Parse(remote)
	if err != nil {
		return nil, errors.New("git_archive is not a URL; escape the special characters of its password")
	}
	// As a header it stays off git's command lines and out of its messages.
	if password, _ := u.User.Password(); u.User != nil {
		r.authorization = "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	}
	u.User = nil
	r.url = u.String()
	return r, nil
}

// Init makes a bare repository at path, unless there is one.
func Init(ctx context.Context, path string) error {
	if said, err := exec.CommandContext(ctx, "git", "init", "--bare", "--quiet", "--", path).CombinedOutput(); err != nil {
		return fmt.Errorf("making the git archive: %w %s", err, said)
	}
	return nil
}

// A Push is what the remote has afterwards.
type Push struct {
	Branch   string `json:"branch"`
	Commit   string `json:"commit"`
	Pushed   bool   `json:"pushed" doc:"False if the remote had this commit already"`
	Replaced string `json:"replaced,omitempty" doc:"The branch that keeps earlier commits, if the history was rewritten"`
}

// A Bundler returns a bundle of HEAD, which may leave out what base has. It returns nil if HEAD is base.
type Bundler func(base string) (io.ReadCloser, error)

// Push makes a bundle's HEAD the tip of a branch. It loses no commit that the branch had.
func (r *Remote) Push(ctx context.Context, branch string, bundle Bundler) (Push, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := os.MkdirAll(r.scratch, 0o700); err != nil {
		return Push{}, err
	}
	dir, err := os.MkdirTemp(r.scratch, "push-")
	if err != nil {
		return Push{}, err
	}
	defer os.RemoveAll(dir)
	repo, ref := &repo{ctx: ctx, remote: r, dir: dir}, "refs/heads/"+branch

	repo.git("init", "--bare", "--template=")
	base, _, _ := strings.Cut(repo.git("ls-remote", "archive", ref), "\t")
	if repo.err != nil {
		return Push{}, repo.err
	}
	content, err := bundle(base)
	if err != nil || content == nil {
		return Push{Branch: branch, Commit: base}, err
	}
	defer content.Close()
	if err := save(filepath.Join(dir, "work.bundle"), content); err != nil {
		return Push{}, err
	}

	push, refspecs := Push{Branch: branch, Pushed: true}, []string{"refs/work:" + ref}
	if base != "" {
		repo.git("fetch", "--no-tags", "archive", ref+":refs/base")
	}
	repo.git("fetch", "--no-tags", "work.bundle", "HEAD:refs/work")
	if push.Commit = repo.git("rev-parse", "refs/work^{commit}"); base != "" && repo.git("rev-list", "-1", "refs/base", "^refs/work") != "" {
		push.Replaced = branch + "-replaced-" + base[:12]
		refspecs = append(refspecs, "refs/base:refs/heads/"+push.Replaced)
	}
	repo.git(append([]string{"push", "--atomic", "--force-with-lease=" + ref + ":" + base, "archive"}, refspecs...)...)
	return push, repo.err
}

func save(path string, content io.Reader) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// A repo is the gateway's own, and bare. Its first error sticks.
type repo struct {
	ctx    context.Context
	remote *Remote
	dir    string
	err    error
}

func (r *repo) git(args ...string) string {
	if r.err != nil {
		return ""
	}
	config := [][2]string{{"remote.archive.url", r.remote.url}, {"http.extraHeader", r.remote.authorization}, {"core.hooksPath", os.DevNull}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}
	cmd := exec.CommandContext(r.ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	cmd.Env = append(os.Environ(), "GIT_DIR="+r.dir, "GIT_TERMINAL_PROMPT=0", fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, entry := range config {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, entry[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, entry[1]))
	}
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = problem.NoAnswer.New("The work is committed in the box. Tell the gateway's operator if this goes on.",
			"git %s failed at the archive remote: %.1000s", args[0], strings.ReplaceAll(string(failed.Stderr), r.remote.url, "the remote"))
	}
	r.err = err
	return strings.TrimSpace(string(output))
}
