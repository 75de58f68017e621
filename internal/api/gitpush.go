package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/gitarchive"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// GitPushRequest says what to commit.
type GitPushRequest struct {
	Message string `json:"message" minLength:"1" maxLength:"10000" doc:"For the commit of all that has changed"`
	Cwd     string `json:"cwd,omitempty" doc:"A directory of the repository, which is made if there is none. Default: /work"`
}

const (
	commitScript = `set -e
empty=${BOXGATE_SCRATCH:-/tmp}/.boxgate-empty.git
fail() { echo "$1" >&2; exit 1; }
shallow=$(git rev-parse --is-shallow-repository 2>/dev/null) || git init -q --bare "$empty"
[[ $shallow != true ]] || fail "this clone lacks its history: run git fetch --unshallow"
while read -rd '' name; do
	[[ $name != */ ]] || fail "$name is a repository of its own, whose files would be left out: give it as cwd, or ignore it"
done < <([[ $shallow ]] || export GIT_DIR="$empty" GIT_WORK_TREE=.; git ls-files -zo --exclude-standard :/)
[[ $shallow ]] || git init -q
git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || export GIT_{AUTHOR,COMMITTER}_NAME="$ACTOR" GIT_{AUTHOR,COMMITTER}_EMAIL="$BOXGATE_BOX@boxgate.invalid"
git add -A
git rev-parse -q --verify HEAD >/dev/null && git diff --cached --quiet || git commit -q --allow-empty -m "$MESSAGE" >&2
git rev-parse HEAD --show-toplevel --absolute-git-dir`
	// What the remote has is left out if this history holds it, and an older HEAD needs a bundle all the same.
	bundleScript = `git bundle create -q "$BUNDLE" HEAD "^$BASE" 2>/dev/null || git bundle create -q "$BUNDLE" HEAD`
)

var notInBranch = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

var gitPush = operation[withBody[GitPushRequest], gitarchive.Push]{
	name: "gitPush", summary: "Commit the work, and push it to the operator's archive",
	method: http.MethodPost, path: "/v1/boxes/{id}/git-push",
	roles: agents, changes: always[withBody[GitPushRequest]],
	offered: func(g *Gateway) error {
		if g.Settings().GitArchive == nil {
			return problem.NotFound.New("The operator turns it on with git_archive, or for boxgate serve with ENABLE_GIT_ARCHIVE=true.", "this gateway has no git archive")
		}
		return nil
	},
	judge: func(ctx context.Context, c call, in *withBody[GitPushRequest]) error {
		return c.docket().transfer(ctx, abi.Download, in.Body.Cwd)
	},
	run: func(ctx context.Context, c call, in *withBody[GitPushRequest]) (gitarchive.Push, error) {
		remote := c.Settings().GitArchive
		said, err := c.git(ctx, commitScript, in.Body.Cwd, map[string]string{"MESSAGE": in.Body.Message, "ACTOR": c.who.Name})
		if err != nil {
			return gitarchive.Push{}, err
		}
		head, dirs, _ := strings.Cut(strings.TrimSpace(said), "\n")
		top, gitDir, _ := strings.Cut(dirs, "\n")
		if top != c.box.Root().Abs(in.Body.Cwd) {
			if err := c.docket().transfer(ctx, abi.Download, top); err != nil {
				return gitarchive.Push{}, err
			}
		}
		branch := c.who.Team + "/" + in.ID + notInBranch.ReplaceAllString(strings.TrimPrefix(c.box.Root().Portable(top), box.WorkDir), "-")
		return remote.Push(ctx, branch, func(base string) (io.ReadCloser, error) {
			if base == head {
				return nil, nil
			}
			return c.bundle(ctx, in.Body.Cwd, gitDir, base)
		})
	},
}

// git runs a script as any other command, since a repository's hooks and filters can start anything.
func (c call) git(ctx context.Context, script, dir string, env map[string]string) (string, error) {
	result, err := execCommand.invoke(ctx, c.Gateway, c.who, &execInput{BoxRef{c.box.ID()}, box.Command{Cmd: script, Cwd: dir, Env: env, MaxOutput: 8 << 10}})
	if err == nil && *cmp.Or(result.ExitCode, new(1)) != 0 {
		err = problem.Conflict.New("Nothing was pushed. Mend that in the box, and try again.", "git failed in the box: %s", result.Stderr)
	}
	return result.Stdout, err
}

func (c call) bundle(ctx context.Context, dir, gitDir, base string) (io.ReadCloser, error) {
	path := gitDir + "/boxgate-" + ident.New() + ".bundle"
	defer box.OnFiles(context.WithoutCancel(ctx), c.box, wire.Remove, "", files.RemoveRequest{Path: path}) //nolint:errcheck // it is open by then, or was never made
	if _, err := c.git(ctx, bundleScript, dir, map[string]string{"BUNDLE": path, "BASE": cmp.Or(base, "HEAD")}); err != nil {
		return nil, err
	}
	content, err := c.box.Export(ctx, path)
	if err != nil {
		return nil, err
	}
	if content.Size > gitarchive.MaxBundle {
		content.Close()
		return nil, problem.TransferTooLarge.New("Leave large files out of the repository.", "the commits come to more than %d bytes", gitarchive.MaxBundle)
	}
	return content.ReadCloser(), nil
}
