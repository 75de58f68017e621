package guard

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/policies/abi"
)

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
	cleared.Approver = h.approver
	return cleared.String(), nil
}

func (h *hearing) askAboutScript(ctx context.Context, cfg *Config, script Script) error {
	commands, err := findCommands(script)
	if err != nil {
		return err
	}
	h.timed = true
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
	if !g.Watches(abi.ProcessSpawn) || parseClearance(spawn.Clearance).Own {
		return wire.Ruling{Marks: spawn.Marks}, nil
	}
	cleared, requests, marks := parseClearance(spawn.Clearance), requestsOf(spawn), spawn.Marks
	h := g.hear(Subject{Actor: cleared.Actor, Role: cleared.Role, Team: team, Box: box, Unattended: cleared.Unattended}, abi.ProcessSpawn, abi.PhaseExec)
	h.input = h.describe(requests[0])
	if err := g.consult(func(cfg *Config) (err error) {
		for i := 0; i < len(requests) && err == nil; i++ {
			marks, err = h.ask(ctx, cfg, requests[i], marks)
		}
		return err
	}); err != nil {
		return wire.Ruling{}, err
	}

	if len(cleared.Grants) > 0 && !startsWhatTextShows(requests[0]) {
		marks = withMark(marks, beyondText)
	}
	for _, r := range h.prompts {
		marks = withMark(marks, r.key()) // a shim starts the real program with the same words
	}
	h.prompts = slices.DeleteFunc(h.prompts, func(r Ruling) bool {
		covered := cleared.covers(r, spawn.Marks) && !g.refusedForGood(box, r)
		if covered {
			h.approver = cleared.Approver
		}
		return covered
	})
	if !patient && h.denial == nil && len(h.prompts) > 0 {
		return wire.Ruling{Held: true}, nil
	}
	err := g.conclude(ctx, &h)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return wire.Ruling{Denial: &refusal.Denial}, nil
	}
	return wire.Ruling{Marks: marks}, err
}

// requestsOf returns a spawn, and then as its child what it turns into with no further execve.
func requestsOf(spawn wire.Spawn) []*abi.Request {
	request := func(program, executable, parent string, argv ...string) *abi.Request {
		req := &abi.Request{
			Action: abi.ProcessSpawn, Phase: abi.PhaseExec, Argv: make([]abi.Word, len(argv)),
			Program: program, Executable: executable, Cwd: spawn.Cwd, Parent: parent,
		}
		for i, arg := range argv {
			req.Argv[i].Text = arg
		}
		return req
	}
	first := request(spawn.Program, spawn.Executable, spawn.Parent, spawn.Argv...)
	if len(spawn.Argv) == 0 {
		spawn.Argv = []string{""}
	}
	if by := spawn.Interpreter; by.Program != "" {
		own := slices.DeleteFunc([]string{by.Program, by.Arg, spawn.Program}, func(word string) bool { return word == "" })
		return []*abi.Request{first, request(by.Program, by.Executable, spawn.Program, append(own, spawn.Argv[1:]...)...)}
	}
	// Git takes its subcommand from the name that it is called by.
	if verb, dashed := strings.CutPrefix(path.Base(spawn.Argv[0]), "git-"); dashed && (first.Is("git") || strings.Contains(spawn.Executable, "/git-core/")) {
		git := path.Join(path.Dir(spawn.Program), "git")
		return []*abi.Request{first, request(git, git, spawn.Program, append([]string{"git", verb}, spawn.Argv[1:]...)...)}
	}
	return []*abi.Request{first}
}

// startsWhatTextShows reports whether a program is one whose arguments say what it starts.
func startsWhatTextShows(req *abi.Request) bool {
	_, _, wraps := wrapperFor(req.Name(), req.Args())
	return wraps || req.Is("find") || req.Is(shells...) && slices.ContainsFunc(req.Args(), func(arg abi.Word) bool {
		return strings.HasPrefix(arg.Text, "-") && strings.HasSuffix(arg.Text, "c")
	})
}
