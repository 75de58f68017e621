package space

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/hostgit"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	fetchTimeout = 30 * time.Minute
	// headRef is where a mirror keeps its source's HEAD.
	headRef = "refs/boxgate/HEAD"
)

// A snapshot is what a checkout needs of a mirror, as that was after one fetch.
type snapshot struct {
	refs    map[string]string // commits and tags, by the names that a clone has for them
	head    string
	shallow string // the file's content, if the history is not whole
	origin  string // where the source itself pushes to, if it is known
}

// fetch brings a repo's mirror up to date. It is the only place where the gateway runs git on a repo.
func (y *Yard) fetch(ctx context.Context, r *repo) (snapshot, error) {
	r.fetching.Lock()
	defer r.fetching.Unlock()
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	record := r.load()
	git, err := y.gitFor(ctx, record)
	if err != nil {
		return snapshot{}, err
	}
	snap := snapshot{refs: map[string]string{}, origin: record.URL}
	if record.Path != "" {
		if snap.origin, err = y.lookAtSource(ctx, record); err != nil {
			return snapshot{}, err
		}
	}
	if _, err := os.Stat(filepath.Join(git.Dir, "objects")); errors.Is(err, fs.ErrNotExist) {
		git.Run("init", "--bare", "--template=", "--shared=0644") // a box's user must be able to read it
	}
	fetch := []string{"fetch", "--quiet", "--prune", "--no-tags", "--update-shallow", "--no-recurse-submodules"}
	if record.Path != "" {
		fetch = append(fetch, "--upload-pack=git -c safe.directory='*' upload-pack") // it may be another user's
	}
	git.Run(append(fetch, "source", "+HEAD:"+headRef, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")...)
	for line := range strings.Lines(git.Run("for-each-ref", "--format=%(objectname) %(refname)")) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		snap.refs[name] = id
	}
	if failure, ok := errors.AsType[*hostgit.Failure](git.Err); ok {
		return snapshot{}, problem.Invalid.New("Check that it is a repository with a commit, and that the gateway can read it.", "repo %s could not be fetched: %s", record.Name, failure.Said)
	}
	shallow, _ := os.ReadFile(filepath.Join(git.Dir, "shallow")) // there is none for a whole history
	snap.head, snap.shallow = snap.refs[headRef], string(shallow)
	delete(snap.refs, headRef)
	return snap, git.Err
}

func (y *Yard) gitFor(ctx context.Context, r *Repo) (*hostgit.Repo, error) {
	git := &hostgit.Repo{Ctx: ctx, Dir: y.mirrorDir(r), Config: [][2]string{
		{"remote.source.url", cmp.Or(r.Path, r.URL)},
		// Checkouts may need any object that it has ever had.
		{"gc.pruneExpire", "never"}, {"gc.autoDetach", "false"}, {"fetch.unpackLimit", "1"},
	}}
	if r.Credential != nil {
		credential, err := y.Vault.Unseal(r.Team, r.ID, r.Credential)
		if err != nil {
			return nil, err
		}
		git.Config = append(git.Config, hostgit.Authorization(r.URL, credential))
	}
	if r.URL != "" && !r.ByOperator { // so with none of the gateway's own credentials, and no more reach than a box
		proxy, err := y.Proxy(ctx, r.Team, r.ID)
		if err != nil {
			return nil, err
		}
		git.Config = append(git.Config, [2]string{"http.proxy", proxy})
		git.Env = []string{"HOME=" + git.Dir, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=http:https", "GIT_ASKPASS=", "SSH_ASKPASS=", "NO_PROXY=", "no_proxy="}
	}
	return git, os.MkdirAll(git.Dir, 0o700)
}

// lookAtSource checks a path, and returns the address of its origin.
func (y *Yard) lookAtSource(ctx context.Context, r *Repo) (string, error) {
	if err := y.checkSource(r); err != nil {
		return "", err
	}
	gitDir := filepath.Join(r.Path, ".git")
	if _, err := os.Lstat(gitDir); err != nil {
		gitDir = r.Path // it is bare, or the fetch says what it is
	}
	source := &hostgit.Repo{Ctx: ctx, Dir: r.Path, Env: []string{"GIT_DIR=" + gitDir}}
	// A .git file or link can lead anywhere.
	if common := source.Run("rev-parse", "--path-format=absolute", "--git-common-dir"); common != "" {
		if err := y.checkAllowed(r, resolved(common)); err != nil {
			return "", err
		}
	}
	origin := source.Run("config", "--local", "remote.origin.url")
	if !strings.Contains(origin, ":") {
		return "", nil // a path of the host means nothing in a box
	}
	return withoutPassword(origin), nil
}
