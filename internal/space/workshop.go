package space

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/problem"
)

// The jobs that a space has a box for, before and after its agent's.
const (
	preparing box.Job = "preparing"
	archiving box.Job = "archiving"
	// inspecting runs git where an agent has set it up, and so has no source in sight.
	inspecting box.Job = "inspecting"
)

// A workshop is a box of the gateway's own over a space's checkouts. Only one for scripts sees the repos' sources.
type workshop struct {
	*Yard
	space *Record
	job   box.Job
	box   *box.Box // once it has been needed
}

func (w *workshop) open() (_ *box.Box, err error) {
	if w.box == nil {
		w.box, err = w.Fleet.CreateFor(w.space.Team, w.space.ID, w.job)
	}
	return w.box, err
}

// close ends all that the scripts have left running in it.
func (w *workshop) close() error {
	if w.box == nil {
		return nil
	}
	return w.box.Discard()
}

// checkoutScript borrows the mirror's objects, and writes the files on every core.
const checkoutScript = `set -e
git init --quiet --initial-branch="$BRANCH" -- "$NAME"
cd -- "$NAME"
echo "../../../../` + mirrorsName + `/$REPO" >.git/objects/info/alternates
cat >.git/packed-refs
git for-each-ref --format="^%(objectname)" refs/tags >.git/first-tags
[[ -z $SHALLOW ]] || printf %s "$SHALLOW" >.git/shallow
git config remote.origin.fetch "+refs/heads/*:refs/remotes/origin/*"
[[ -z $ORIGIN ]] || git config remote.origin.url "$ORIGIN"
git update-ref HEAD "$START^{commit}"
[[ -z $TRACKS ]] || git branch --quiet --set-upstream-to="origin/$BRANCH"
git -c checkout.workers=0 read-tree --reset -u HEAD
git rev-parse HEAD`

// checkOut makes a checkout in the box, so that its files and its index are as the agent's user would have them.
// It returns the commit that it starts at.
func (w *workshop) checkOut(ctx context.Context, c Checkout, snap snapshot) (string, error) {
	env := map[string]string{"NAME": c.Name, "REPO": c.RepoID, "BRANCH": c.Branch, "ORIGIN": snap.origin, "SHALLOW": snap.shallow}
	base := w.space.Base
	switch existing, named := snap.refs["refs/remotes/origin/"+c.Branch], cmp.Or(snap.refs["refs/remotes/origin/"+base], snap.refs["refs/tags/"+base]); {
	case existing != "":
		env["START"], env["TRACKS"] = existing, "yes"
	case base == "" && snap.head == "":
		return "", problem.Invalid.New("", "the HEAD of repo %s has no commit; name a branch that it has, or a base", c.Name)
	case base == "" || named != "":
		env["START"] = cmp.Or(named, snap.head)
	case commitID.MatchString(base):
		env["START"] = base
	default:
		return "", problem.Invalid.New("", "repo %s has no branch or tag %s", c.Name, base)
	}
	var refs strings.Builder
	for _, name := range slices.Sorted(maps.Keys(snap.refs)) {
		fmt.Fprintln(&refs, snap.refs[name], name)
	}
	// No policy is asked: nothing of an agent's or an admin's can run in a directory that was empty.
	said, succeeded, err := w.ask(ctx, box.Command{Cmd: checkoutScript, Env: env, Stdin: refs.String(), Clearance: guard.OwnWork})
	if err == nil && !succeeded {
		err = problem.Conflict.New("", "repo %s could not be checked out: %.1000s", c.Name, said)
	}
	return said[strings.LastIndexByte(said, '\n')+1:], err
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// pushedScript succeeds only if /work has nothing but its checkouts, and they nothing but ignored files, that is not elsewhere too.
const pushedScript = `set -eo pipefail
shopt -s dotglob nullglob
read -ra starts <<<"$STARTS"
entries=(*)
((${#entries[@]} == ${#starts[@]})) || exit 1
for start in "${starts[@]}"; do
	cd "/work/${start%=*}"
	tags=$(<.git/first-tags)
	changes=$(git status --porcelain --untracked-files=normal --ignore-submodules=none)
	commits=$(git rev-list -1 --all --stdin --not --remotes=origin "${start#*=}" <<<"$tags")
	unwatched=$(git ls-files -v | { grep -v "^H" || true; })
	[[ -z $changes$commits$unwatched && ! -e .git/worktrees && ! -e .git/modules ]] || exit 1
done`

// allPushed says no when it cannot tell. It runs git where an agent may have set traps, so the policies judge it.
func (w *workshop) allPushed(ctx context.Context) bool {
	var starts []string
	for _, c := range w.space.Checkouts {
		starts = append(starts, c.Name+"="+c.Start)
	}
	ctx, cancel := context.WithTimeout(ctx, w.settings.Load().ArchiveTimeout)
	defer cancel()
	_, pushed, err := w.ask(ctx, box.Command{Cmd: pushedScript, Env: map[string]string{"STARTS": strings.Join(starts, " ")}, Clearance: guard.Unattended})
	return err == nil && pushed
}

func (w *workshop) ask(ctx context.Context, command box.Command) (said string, succeeded bool, _ error) {
	b, err := w.open()
	if err != nil {
		return "", false, err
	}
	var output lastBytes
	outcome, err := b.Stream(ctx, command, &output)
	return strings.TrimSpace(output.String()), err == nil && *outcome.ExitCode == 0, err
}
