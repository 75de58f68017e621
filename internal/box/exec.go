package box

import (
	"context"
	"errors"
	"fmt"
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
	Cmd         string            `json:"cmd,omitempty" doc:"Text for bash -c. Only a terminal needs none, and is then an interactive shell"`
	Cwd         string            `json:"cwd,omitempty" doc:"Default: /work"`
	Env         map[string]string `json:"env,omitempty"`
	Secrets     []string          `json:"secrets,omitempty" maxItems:"256" doc:"Names of the team's secrets that it gets as variables"`
	TimeoutSec  int               `json:"timeoutSec,omitempty" minimum:"0" maximum:"86400" doc:"After it, all that the command started is killed. Default: 600, and none in the background"`
	Background  bool              `json:"background,omitempty" doc:"Reply as soon as it has started: for servers and watchers"`
	WaitSec     *int              `json:"waitSec,omitempty" minimum:"0" maximum:"86400" doc:"Reply after this long, with a null exitCode, if it is still running"`
	MaxOutput   int64             `json:"maxOutput,omitempty" minimum:"0" maximum:"1048576" doc:"The most bytes of each output in the reply; of more, both ends are kept"`
	Stdin       string            `json:"stdin,omitempty" doc:"Its input. Default: none"`
	KeepStdin   bool              `json:"keepStdin,omitempty" doc:"Leave its input open for more"`
	Terminal    *Size             `json:"terminal,omitempty" doc:"Run it in the background on a terminal of this size, whose output is stdout"`
	MergeOutput bool              `json:"mergeOutput,omitempty" doc:"Put stderr into stdout, in order"`
	Login       bool              `json:"login,omitempty" doc:"Have bash read ~/.profile first"`
	Note        string            `json:"note,omitempty" maxLength:"1000" doc:"What the command is for, in a few words for a person"`

	// Clearance is what the policies' check of the text tells their check of its spawns.
	Clearance string `json:"-"`
	// Looks says that it changes nothing, so that a takeover does not hold it back.
	Looks bool `json:"-"`
	// ID, if set, is its id, and it takes the place of an earlier command with that.
	ID string `json:"-"`
}

// Check reports what is wrong with the command, without touching any box.
func (c Command) Check() error {
	if c.Cmd == "" && c.Terminal == nil {
		return problem.Invalid.New(`Send {"cmd": "…"}.`, "cmd: it is empty")
	}
	return errors.Join(checkCommand(c.Cmd, c.Cwd), checkEnv(c.Env))
}

func checkCommand(script, dir string) error {
	if err := CheckScript("cmd", script); err != nil {
		return err
	}
	return CheckPath("cwd", dir)
}

// CheckScript returns the error for a field that bash could not be given.
func CheckScript(field, script string) error { return checkText(field, script, maxScript) }

// CheckPath returns the error for a field that cannot be a path in a box.
func CheckPath(field, name string) error {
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
	if err := b.CheckNotTakenOver(); err != nil && !c.Looks { // the policies and the wake have taken time
		return Result{}, err
	}
	cmd, err := b.command(lease.link, c)
	if err != nil {
		return Result{}, err
	}
	ctx = context.WithoutCancel(ctx)
	process, err := call(ctx, lease.link, wire.Start, cmd)
	if err != nil {
		return Result{}, b.Explain(err)
	}
	if c.Note != "" {
		b.log.Info("command started", "exec", process.ID, "note", c.Note)
	}
	patience := cmd.Timeout + callTimeout
	if c.WaitSec != nil {
		patience = time.Duration(*c.WaitSec) * time.Second
	}
	if c.detached() || patience == 0 {
		return Result{ExecID: process.ID, PID: process.PID}, nil
	}
	result, err := b.await(ctx, lease.link, wire.ProcessQuery{ProcessRef: ref(process.ID), Wait: true, Patience: patience}, c.MaxOutput)
	if err != nil && b.fleet.checkOpen() != nil {
		err = problem.BoxFailed.New(fmt.Sprintf("When it is back, GET /v1/boxes/%s/exec/%s has the result.", b.ID(), process.ID),
			"the gateway is shutting down; the command is frozen with its box")
	}
	return result, err
}

func (c Command) detached() bool { return c.Background || c.Terminal != nil }

func (b *Box) command(l *link, c Command) (cmd wire.Command, err error) {
	if !l.can(wire.CanUseTools) && (c.Stdin != "" || c.KeepStdin || c.Terminal != nil || c.MergeOutput || c.Login || c.WaitSec != nil) {
		return cmd, errOldDaemon
	}
	cmd = wire.Command{
		ID: c.ID, Script: c.Cmd, Dir: b.Root().Real(c.Cwd), Env: b.environment(c.Env), Timeout: time.Duration(c.TimeoutSec) * time.Second,
		Clearance: c.Clearance, Note: c.Note, Login: c.Login,
		Stdin: []byte(c.Stdin), KeepStdin: c.KeepStdin, MergeOutput: c.MergeOutput, Terminal: (*wire.Size)(c.Terminal),
	}
	if cmd.Timeout == 0 && !c.detached() {
		cmd.Timeout = defaultTimeout
	}
	if c.Terminal != nil {
		cmd.Env = merged(map[string]string{"TERM": "xterm-256color"}, cmd.Env)
	}
	cmd.Secrets, err = b.secrets(l, c.Secrets)
	return cmd, err
}
