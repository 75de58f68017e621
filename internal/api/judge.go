package api

import (
	"context"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/policies/abi"
)

// A docket puts what a call would do in one box before the policies.
type docket struct {
	guard     *guard.Guard
	who       guard.Subject
	rechecked bool // the box has each spawn judged
}

// docket is for the call's own box.
func (c call) docket() docket { return c.docketFor(c.box.ID(), c.box.ChecksSpawns()) }

func (c call) docketFor(boxID string, rechecked bool) docket {
	return docket{c.Guard, guard.Subject{Actor: c.who.Name, Role: string(c.who.Role), Team: c.who.Team, Box: boxID, Unborn: c.box == nil}, rechecked}
}

// command returns the clearance to run a script with.
func (d docket) command(ctx context.Context, script, dir string) (string, error) {
	return d.guard.CheckCommand(ctx, d.who, guard.Script{Text: script, Dir: box.Abs(dir), Rechecked: d.rechecked})
}

// service judges a change to a service, and returns the clearance of its command.
func (d docket) service(ctx context.Context, before, after box.Service) (clearance string, err error) {
	if err := d.exposure(ctx, before, after); err != nil || after.Cmd == "" {
		return "", err
	}
	return d.guard.CheckCommand(ctx, d.who, guard.Script{Text: after.Cmd, Dir: box.Abs(after.Cwd), Rechecked: d.rechecked, Service: true})
}

func (d docket) exposure(ctx context.Context, before, after box.Service) (err error) {
	if after.ExposesMoreThan(before) {
		_, err = d.guard.Check(ctx, d.who, &abi.Request{Action: abi.PortExpose, Service: after.Name, Port: after.Port, Access: string(after.Access)})
	}
	return err
}

func (d docket) transfer(ctx context.Context, direction, path string) error {
	_, err := d.guard.Check(ctx, d.who, &abi.Request{Action: abi.FileTransfer, Direction: direction, Path: box.Abs(path)})
	return err
}
