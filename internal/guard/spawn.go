package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// maxJudgingTime bounds all the decisions about one script together.
const maxJudgingTime = 5 * time.Second

var errTooSlow = problem.PolicyDenied.New("Nothing ran. Send fewer commands at a time, or tell the gateway's operator.",
	"the policies took more than %s to judge the command", maxJudgingTime)

// A Script is text for bash that is about to run in a box.
type Script struct {
	Text, Dir string
	// Rechecked says that the box has each spawn judged, so the text need not tell everything.
	Rechecked bool
	// Service says that it is started again and again, with nobody waiting for it.
	Service bool
}

// CheckCommand is the first check: it has the policies judge each command in a
// script, and waits for an approval if any needs one. It returns the clearance
// with which to start the script, or an error as [Guard.Check] does, or a
// [problem.Invalid] if the script cannot be read.
func (g *Guard) CheckCommand(ctx context.Context, who Subject, script Script) (string, error) {
	cleared := clearance{Actor: who.Actor, Role: who.Role, Unattended: who.Unattended || script.Service}
	if !g.Watches(abi.ProcessSpawn) {
		return cleared.String(), nil
	}
	h := g.hear(who, abi.ProcessSpawn, abi.PhaseCommand)
	h.input = cmp.Or(h.masks.Hide(script.Text), "[an interactive shell]")
	if err := g.consult(func(cfg *Config) error { return h.askAboutScript(ctx, cfg, script) }); err != nil {
		return "", err
	}
	if err := g.conclude(ctx, &h); err != nil {
		return "", err
	}
	for _, approved := range h.prompts {
		cleared.grant(approved)
	}
	return cleared.String(), nil
}

func (h *hearing) askAboutScript(ctx context.Context, cfg *Config, script Script) error {
	commands, err := findCommands(script)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxJudgingTime, errTooSlow)
	defer cancel()
	req := &abi.Request{Action: abi.ProcessSpawn, Phase: abi.PhaseCommand}
	marks := make([][]string, 1+len(commands)) // by the commands' ids
	for _, c := range commands {
		req.Program, req.Argv, req.Cwd, req.Parent, req.Flags = c.program(), c.argv, c.dir, c.parent.program, 0
		if c.builtin {
			req.Flags = abi.Builtin
		} else if script.Rechecked {
			req.Flags = abi.Rechecked
		}
		if marks[c.id], err = h.ask(ctx, cfg, req, marks[c.parent.id]); err != nil || h.denial != nil && h.heard == nil {
			return err
		}
	}
	return nil
}

// CheckSpawn is the second check: it judges a program that a process is about to
// start. Unless it is patient, it leaves a spawn that needs an approval held.
func (g *Guard) CheckSpawn(ctx context.Context, team, box string, spawn wire.Spawn, patient bool) (wire.Ruling, error) {
	if !g.Watches(abi.ProcessSpawn) {
		return wire.Ruling{Marks: spawn.Marks}, nil
	}
	req := &abi.Request{
		Action: abi.ProcessSpawn, Phase: abi.PhaseExec, Argv: make([]abi.Word, len(spawn.Argv)),
		Program: spawn.Program, Executable: spawn.Executable, Cwd: spawn.Cwd, Parent: spawn.Parent,
	}
	for i, arg := range spawn.Argv {
		req.Argv[i].Text = arg
	}
	cleared := parseClearance(spawn.Clearance)
	h := g.hear(Subject{Actor: cleared.Actor, Role: cleared.Role, Team: team, Box: box, Unattended: cleared.Unattended}, abi.ProcessSpawn, abi.PhaseExec)
	h.input = h.describe(req)
	var marks []string
	if err := g.consult(func(cfg *Config) (err error) {
		marks, err = h.ask(ctx, cfg, req, spawn.Marks)
		return err
	}); err != nil {
		return wire.Ruling{}, err
	}
	for _, r := range h.prompts {
		marks = withMark(marks, r.repeatMark())
	}
	h.prompts = slices.DeleteFunc(h.prompts, func(r Ruling) bool { return cleared.covers(r) || slices.Contains(spawn.Marks, r.repeatMark()) })
	if !patient && h.denial == nil && len(h.prompts) > 0 {
		return wire.Ruling{Held: true}, nil
	}
	err := g.conclude(ctx, &h)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return wire.Ruling{Denial: &refusal.Denial}, nil
	}
	return wire.Ruling{Marks: marks}, err
}
