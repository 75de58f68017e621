package box

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	defaultTimeout = 10 * time.Minute
	// maxScript is the most that Linux lets one argument hold.
	maxScript = 128<<10 - 1
	maxEnv    = maxScript
	maxPath   = 4095
)

// A Command is something to run in a box.
type Command struct {
	Cmd        string            `json:"cmd" minLength:"1" doc:"Run by bash -c, with no input"`
	Cwd        string            `json:"cwd,omitempty" doc:"Default: /work"`
	Env        map[string]string `json:"env,omitempty"`
	TimeoutSec int               `json:"timeoutSec,omitempty" minimum:"0" maximum:"86400" doc:"Default: 600, and none in the background"`
	Background bool              `json:"background,omitempty" doc:"Reply as soon as it has started"`
	Note       string            `json:"note,omitempty" maxLength:"1000" doc:"What the command is for; it goes to the gateway's log"`

	// Clearance is what the policies' check of the text tells their check of its spawns.
	Clearance string `json:"-"`
}

// Check reports what is wrong with the command, without touching any box.
func (c Command) Check() error { return errors.Join(checkCommand(c.Cmd, c.Cwd), checkEnv(c.Env)) }

func checkCommand(script, dir string) error {
	if err := checkText("cmd", script, maxScript); err != nil {
		return err
	}
	return checkPath("cwd", dir)
}

func checkPath(field, name string) error {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return problem.Invalid.New("Write /home/box for the box's home.", "%s: only a shell reads ~ as home", field)
	}
	return checkText(field, name, maxPath)
}

func checkText(field, text string, limit int) error {
	switch {
	case len(text) > limit:
		return problem.Invalid.New("Put long text in a file, and upload that.", "%s: has %d bytes, and the limit is %d", field, len(text), limit)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return problem.Invalid.New("Remove it.", "%s: has a NUL, or a byte that is not UTF-8", field)
	}
	return nil
}

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

func checkEnv(env map[string]string) error {
	var all strings.Builder
	for name, value := range env {
		if !envName.MatchString(name) {
			return problem.Invalid.New("Use letters, digits and underscores.", "env: %.40q is not a variable's name", name)
		}
		if name == "BASH_ENV" && (strings.Contains(value, "$(") || strings.Contains(value, "`")) {
			return problem.Invalid.New("Put the command in cmd.", "env: bash would run a command in BASH_ENV, which no policy has judged")
		}
		all.WriteString(name + "=" + value)
	}
	return checkText("env", all.String(), maxEnv)
}

// Abs returns the absolute form of a path in a box.
func Abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(WorkDir, name)
}

// environment is what a command gets on top of the runtime's variables.
func (b *Box) environment(own map[string]string) map[string]string {
	record := b.record.Load()
	given := map[string]string{"BOXGATE_BOX": record.ID}
	for _, s := range record.Services {
		if s.Web() {
			given["BOXGATE_URL_"+strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))] = b.serviceURL(s)
		}
	}
	return merged(given, record.Env, own)
}

// Exec runs a command. If the caller leaves, the command goes on to its end or its timeout.
func (b *Box) Exec(ctx context.Context, c Command) (Result, error) {
	lease, err := b.Use(ForCommand)
	if err != nil {
		return Result{}, err
	}
	defer lease.End()
	if err := b.CheckNotTakenOver(); err != nil { // the policies and the wake have taken time
		return Result{}, err
	}
	timeout := time.Duration(c.TimeoutSec) * time.Second
	if timeout == 0 && !c.Background {
		timeout = defaultTimeout
	}
	ctx = context.WithoutCancel(ctx)
	process, err := call(ctx, lease.link, wire.Start, wire.Command{Script: c.Cmd, Dir: c.Cwd, Env: b.environment(c.Env), Timeout: timeout, Clearance: c.Clearance})
	if err != nil {
		return Result{}, b.explain(err)
	}
	id := process.ID
	if c.Note != "" {
		b.log.Info("command started", "exec", id, "note", c.Note)
	}
	if c.Background {
		return Result{ExecID: id}, nil
	}
	waiting, cancel := lease.link.bound(ctx, timeout+callTimeout)
	defer cancel()
	if process, err = wire.Inspect.Call(waiting, lease.link.session, wire.ProcessQuery{ID: id, Wait: true}); err != nil {
		if b.fleet.checkOpen() != nil {
			return Result{}, problem.BoxFailed.New(fmt.Sprintf("When it is back, GET /v1/boxes/%s/exec/%s has the result.", b.ID(), id),
				"the gateway is shutting down; the command is frozen with its box")
		}
		return Result{}, b.explain(err)
	}
	return b.result(ctx, lease.link, process)
}
