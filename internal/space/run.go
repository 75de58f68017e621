package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/hostpath"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/tree"
)

const isolationHint = "Scripts run isolated, and reach only what a box can. For one that must reach the host, the operator can set scripts_on_host in the Caddyfile."

var errTimedOut = errors.New("its time ran out")

func (w *workshop) newRun(kind Kind) Run {
	return Run{ID: ident.New(), Kind: kind, Status: Running, StartedAt: time.Now().UTC(), SpaceID: w.space.ID, SpaceName: w.space.Name, Test: w.space.Trial != nil}
}

// runScript runs a checkout's script, if it has one, and records how that went. Its error is the store's.
func (w *workshop) runScript(ctx context.Context, c Checkout, kind Kind) (Run, error) {
	live := w.repoByID(c.RepoID)
	r := *live.load()
	if trial := w.space.Trial; trial != nil && trial.Kind == kind {
		*r.Scripts.Of(kind), r.Author = trial.Script, trial.Author
	}
	if *r.Scripts.Of(kind) == "" {
		return Run{Status: Succeeded}, nil
	}
	out := &recorder{history: &live.history, masks: func() *mask.Set { return w.Vault.Masks(r.Team) }, run: w.newRun(kind)}
	if err := live.history.keep(out.run); err != nil {
		return Run{}, err
	}
	settings := w.settings.Load()
	limit := map[Kind]time.Duration{Setup: settings.SetupTimeout, Archive: settings.ArchiveTimeout}[kind]
	outcome, err := w.execute(ctx, &r, kind, limit, out)
	switch {
	case errors.Is(err, errTimedOut):
		return out.finish(TimedOut, nil, w.withHint(fmt.Sprintf("it was ended after %v", limit), outcome))
	case w.life.Err() != nil && err != nil:
		return out.finish(RunFailed, nil, cutOff)
	case ctx.Err() != nil && err != nil:
		return out.finish(RunFailed, nil, aborted)
	case err != nil:
		return out.finish(RunFailed, nil, problem.From(err, w.Log).Message)
	case *outcome.ExitCode != 0:
		return out.finish(RunFailed, outcome.ExitCode, w.withHint(fmt.Sprintf("it exited with %d", *outcome.ExitCode), outcome))
	}
	return out.finish(Succeeded, outcome.ExitCode, "")
}

func (w *workshop) withHint(reason string, outcome box.Outcome) string {
	for _, denial := range outcome.Denials {
		reason += fmt.Sprintf("; %s was refused: %s", denial.Input, denial.Reason)
	}
	if w.OnHost(w.space.Team) {
		return reason
	}
	return reason + ". " + isolationHint
}

// execute counts a script's time from when the policies have allowed it.
func (w *workshop) execute(ctx context.Context, r *Repo, kind Kind, limit time.Duration, out *recorder) (outcome box.Outcome, _ error) {
	b, err := w.open()
	if err != nil {
		return outcome, err
	}
	script := *r.Scripts.Of(kind)
	clearance, err := w.judge(ctx, guard.Subject{Actor: r.Author, Role: string(auth.Admin), Team: r.Team, Box: b.ID(), Unattended: kind == Archive}, r, script)
	if err != nil {
		return outcome, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimedOut)
	defer cancel()
	if w.OnHost(r.Team) {
		outcome, err = w.executeOnHost(ctx, r, script, out)
	} else {
		dir := box.WorkDir + "/" + r.Name
		outcome, err = b.Stream(ctx, box.Command{
			Cmd: script, Cwd: dir, Login: true, Env: w.variables(r, dir, sourcesDir+"/"+r.Name), Secrets: r.Scripts.Secrets, Clearance: clearance,
		}, out)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return outcome, err
}

func (w *workshop) variables(r *Repo, checkout, source string) map[string]string {
	return map[string]string{"CC_WORKSPACE_PATH": checkout, "CC_ROOT_PATH": source, "CC_SPACE_ID": w.space.ID, "CC_SPACE_NAME": w.space.Name, "CC_REPO_NAME": r.Name}
}

func (w *workshop) executeOnHost(ctx context.Context, r *Repo, script string, out *recorder) (outcome box.Outcome, _ error) {
	dir := filepath.Join(w.workDir(w.space), r.Name)
	if hostpath.Real(dir) != filepath.Join(hostpath.Real(w.workDir(w.space)), r.Name) {
		return outcome, problem.Conflict.New("", "its checkout has been replaced by a link")
	}
	env, err := w.Vault.Values(r.Team, r.Scripts.Secrets)
	if err != nil {
		return outcome, err
	}
	all := w.variables(r, dir, w.sourceDir(r))
	maps.Copy(all, env)
	// The checkout may be another user's, which git would refuse.
	all["GIT_CONFIG_COUNT"], all["GIT_CONFIG_KEY_0"], all["GIT_CONFIG_VALUE_0"] = "1", "safe.directory", hostpath.Real(dir)
	code, err := w.RunOnHost(ctx, out.run.ID, script, dir, all, out)
	return box.Outcome{ExitCode: &code}, cmp.Or(err, tree.Chown(w.workDir(w.space), w.Fleet.Settings().Runtime.OwnerOf(w.space.ID)))
}
