// Package gitarchive pushes a box's commits to the operator's remote. The box makes
// a bundle and the gateway pushes that, so the credential never enters a box.
package gitarchive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/hostgit"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// MaxBundle is the most that one push can add.
	MaxBundle = 1 << 30
	timeout   = 10 * time.Minute
)

// A Remote is a repository that the gateway's own git can push to.
type Remote struct {
	url, scratch string
	config       [][2]string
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
	user := u.User
	u.User = nil
	r.url = u.String()
	if password, _ := user.Password(); user != nil { // as a header it stays out of git's messages
		r.config = [][2]string{hostgit.Authorization(r.url, user.Username()+":"+password)}
	}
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
	repo, ref := &hostgit.Repo{Ctx: ctx, Dir: dir, Config: append([][2]string{{"remote.archive.url", r.url}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}, r.config...)}, "refs/heads/"+branch

	repo.Run("init", "--bare", "--template=")
	base, _, _ := strings.Cut(repo.Run("ls-remote", "archive", ref), "\t")
	if repo.Err != nil {
		return Push{}, r.explain(repo.Err)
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
		repo.Run("fetch", "--no-tags", "archive", ref+":refs/base")
	}
	repo.Run("fetch", "--no-tags", "work.bundle", "HEAD:refs/work")
	if push.Commit = repo.Run("rev-parse", "refs/work^{commit}"); base != "" && repo.Run("rev-list", "-1", "refs/base", "^refs/work") != "" {
		push.Replaced = branch + "-replaced-" + base[:12]
		refspecs = append(refspecs, "refs/base:refs/heads/"+push.Replaced)
	}
	repo.Run(append([]string{"push", "--atomic", "--force-with-lease=" + ref + ":" + base, "archive"}, refspecs...)...)
	return push, r.explain(repo.Err)
}

func save(path string, content io.Reader) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// explain words git's own refusals.
func (r *Remote) explain(err error) error {
	if failure, ok := errors.AsType[*hostgit.Failure](err); ok {
		return problem.NoAnswer.New("The work is committed in the box. Tell the gateway's operator if this goes on.",
			"git %s failed at the archive remote: %s", failure.Verb, strings.ReplaceAll(failure.Said, r.url, "the remote"))
	}
	return err
}
