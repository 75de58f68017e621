package space

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/hostgit"
	"github.com/boxgate/boxgate/internal/hostpath"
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
	select {
	case r.fetching <- struct{}{}:
		defer func() { <-r.fetching }()
	case <-ctx.Done():
		return snapshot{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	record := r.load()
	source, snap := record.URL, snapshot{refs: map[string]string{}, origin: record.URL}
	fetch := []string{"fetch", "--quiet", "--prune", "--no-tags", "--update-shallow", "--no-recurse-submodules"}
	var err error
	if record.Path != "" {
		source, snap.origin, err = y.lookAtSource(ctx, record)
		// It may be another user's, and no path but the one that was checked is to be tried.
		fetch = append(fetch, "--upload-pack=git -c safe.directory='*' upload-pack --strict")
	}
	if err != nil {
		return snapshot{}, err
	}
	git, err := y.gitFor(ctx, record, source)
	if err != nil {
		return snapshot{}, err
	}
	if _, err := os.Stat(filepath.Join(git.Dir, "objects")); errors.Is(err, fs.ErrNotExist) {
		git.Run("init", "--bare", "--template=", "--shared=0644") // a box's user must be able to read it
	}
	fetch = append(fetch, "source", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
	if git.Run(append(fetch, "+HEAD:"+headRef)...); git.Err != nil { // a crash may have left a lock, or HEAD may have no commit
		git.Err = removeLocks(git.Dir)
		git.Run(fetch...)
		git.Run("update-ref", "-d", headRef)
		if git.Err == nil {
			git.Run(append(fetch, "+HEAD:"+headRef)...)
			git.Err = nil
		}
	}
	for line := range strings.Lines(git.Run("for-each-ref", "--format=%(objectname) %(refname)")) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		snap.refs[name] = id
	}
	if git.Err == nil && len(snap.refs) == 0 {
		git.Err = &hostgit.Failure{Said: "it has no commit"}
	}
	shallow, _ := os.ReadFile(filepath.Join(git.Dir, "shallow")) // there is none for a whole history
	snap.head, snap.shallow = snap.refs[headRef], string(shallow)
	delete(snap.refs, headRef)
	return snap, explainFetch(record, git.Err)
}

func explainFetch(r *Repo, err error) error {
	if failure, ok := errors.AsType[*hostgit.Failure](err); ok {
		return problem.Invalid.New("Check that it is the top of a repository with a commit, and that the gateway can read it.", "repo %s could not be fetched: %s", r.Name, failure.Said)
	}
	return err
}

func removeLocks(mirror string) error {
	return filepath.WalkDir(mirror, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".lock") {
			err = os.Remove(path)
		}
		return err
	})
}

func (y *Yard) gitFor(ctx context.Context, r *Repo, source string) (*hostgit.Repo, error) {
	git := &hostgit.Repo{Ctx: ctx, Dir: y.mirrorDir(r), Config: [][2]string{
		{"remote.source.url", source},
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

// lookAtSource checks a path, and returns its git directory and the address of its origin.
func (y *Yard) lookAtSource(ctx context.Context, r *Repo) (gitDir, origin string, _ error) {
	if err := y.checkSource(r); err != nil {
		return "", "", err
	}
	gitDir = filepath.Join(r.Path, ".git")
	if _, err := os.Lstat(gitDir); err != nil {
		gitDir = r.Path // it is bare, or git says what it is
	}
	source := &hostgit.Repo{Ctx: ctx, Dir: r.Path, Env: []string{"GIT_DIR=" + gitDir}}
	gitDir, common, _ := strings.Cut(source.Run("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"), "\n")
	if source.Err != nil {
		return "", "", explainFetch(r, source.Err)
	}
	// A .git file, a link or a list of borrowed objects can lead anywhere.
	parts := []string{gitDir, common + "/objects", common + "/objects/pack", common + "/refs", common + "/packed-refs"}
	for line := range strings.Lines(source.Run("count-objects", "--verbose")) {
		if borrowed, ok := strings.CutPrefix(strings.TrimSpace(line), "alternate: "); ok {
			parts = append(parts, borrowed)
		}
	}
	for _, part := range parts {
		if err := y.checkAllowed(r, hostpath.Real(part)); err != nil {
			return "", "", err
		}
	}
	if origin = source.Run("config", "--local", "remote.origin.url"); !strings.Contains(origin, ":") {
		return gitDir, "", nil // a path of the host means nothing in a box
	}
	return gitDir, withoutPassword(origin), nil
}
