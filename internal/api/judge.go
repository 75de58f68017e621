package api

import (
	"context"
	"path"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/policies/abi"
)

// A docket puts what a call would do in one box before the policies.
type docket struct {
	guard     *guard.Guard
	who       guard.Subject
	root      box.Root
	rechecked bool // the box has each spawn judged
}

// docket is for the call's own box.
func (c call) docket() docket { return c.docketFor(c.box.ID(), c.box.Root(), c.box.ChecksSpawns()) }

func (c call) docketFor(boxID string, root box.Root, rechecked bool) docket {
	return docket{c.Guard, guard.Subject{Actor: c.who.Name, Role: string(c.who.Role), Team: c.who.Team, Box: boxID}, root, rechecked}
}

// command returns the clearance to run a script with.
func (d docket) command(ctx context.Context, script, dir string) (string, error) {
	if script == "" && !d.rechecked {
		script = "bash" // nothing else would judge what is typed into it
	}
	return d.guard.CheckCommand(ctx, d.who, guard.Script{Text: script, Dir: d.root.Portable(dir), Rechecked: d.rechecked})
}

// service judges a change to a service, and returns the clearance of its command.
func (d docket) service(ctx context.Context, before, after box.Service) (clearance string, err error) {
	if err := d.exposure(ctx, before, after); err != nil || after.Cmd == "" {
		return "", err
	}
	return d.guard.CheckCommand(ctx, d.who, guard.Script{Text: after.Cmd, Dir: d.root.Portable(after.Cwd), Rechecked: d.rechecked, Service: true})
}

func (d docket) exposure(ctx context.Context, before, after box.Service) (err error) {
	if after.ExposesMoreThan(before) {
		_, err = d.guard.Check(ctx, d.who, &abi.Request{Action: abi.PortExpose, Service: after.Name, Port: after.Port, Access: string(after.Access)})
	}
	return err
}

func (d docket) transferOf(direction, path string) *abi.Request {
	return &abi.Request{Action: abi.FileTransfer, Direction: direction, Path: d.root.Portable(path)}
}

func (d docket) transfer(ctx context.Context, direction, path string) error {
	_, err := d.guard.Check(ctx, d.who, d.transferOf(direction, path))
	return err
}

// transferAll judges paths of a directory, which need one approval between them.
func (d docket) transferAll(ctx context.Context, direction, dir string, names []string) error {
	return d.guard.CheckAll(ctx, d.who, d.transferOf(direction, dir), func(yield func(*abi.Request) bool) {
		for _, name := range names {
			if !yield(d.transferOf(direction, path.Join(d.root.Abs(dir), name))) {
				return
			}
		}
	})
}

// mayShow reports whether a file's text can be shown beside what was asked for.
func (d docket) mayShow(ctx context.Context, path string) bool {
	return d.guard.Permits(ctx, d.who, d.transferOf(abi.Download, path))
}

// diff returns a change's diff, unless that would show a file which may not leave the box.
func (d docket) diff(ctx context.Context, path, diff string) string {
	if diff != "" && !d.mayShow(ctx, path) {
		return "[a policy does not let this file's text out]"
	}
	return diff
}
