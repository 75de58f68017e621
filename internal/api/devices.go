package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// DeviceStatus is a box's device, and those that it could have.
type DeviceStatus struct {
	Device   string   `json:"device,omitempty"`
	Ready    bool     `json:"ready" doc:"If not, the output of the command with the execId device may say why"`
	Profiles []string `json:"profiles"`
}

type deviceInput struct {
	BoxRef
	WaitSec int `query:"waitSec" minimum:"0" maximum:"1800" doc:"How many seconds to wait at most for it to be ready"`
}

func (c call) deviceNames() []string {
	names := []string{}
	for _, d := range c.Settings().Devices {
		names = append(names, d.Name)
	}
	return names
}

func (c call) deviceStatus(ctx context.Context, waitSec int) (DeviceStatus, error) {
	ready, err := c.box.AwaitDevice(ctx, time.Duration(waitSec)*time.Second)
	return DeviceStatus{c.box.DeviceName(), ready, c.deviceNames()}, err
}

var getDevice = operation[deviceInput, DeviceStatus]{
	name: "getDevice", summary: "Show or wait for the box's device, and list the profiles",
	method: http.MethodGet, path: "/v1/boxes/{id}/device",
	roles: everyone,
	run: func(ctx context.Context, c call, in *deviceInput) (DeviceStatus, error) {
		return c.deviceStatus(ctx, in.WaitSec)
	},
}

// An AttachRequest chooses a device.
type AttachRequest struct {
	Name    string `json:"name" maxLength:"64" doc:"One of the profiles"`
	WaitSec int    `json:"waitSec,omitempty" minimum:"0" maximum:"1800" doc:"How many seconds to wait at most for it to be ready"`

	device    box.Device
	clearance string
}

var attachDevice = operation[withBody[AttachRequest], DeviceStatus]{
	name: "attachDevice", summary: "Start a device in the box, whose screen is then the box's",
	method: http.MethodPost, path: "/v1/boxes/{id}/device",
	roles: agents, changes: always[withBody[AttachRequest]],
	judge: func(ctx context.Context, c call, in *withBody[AttachRequest]) (err error) {
		req, devices := &in.Body, c.Settings().Devices
		i := slices.IndexFunc(devices, func(d box.Device) bool { return d.Name == req.Name })
		if i < 0 {
			return problem.NotFound.New("The operator describes each in the Caddyfile, with device.", "there is no device %q; the profiles are [%s]", req.Name, strings.Join(c.deviceNames(), ", "))
		}
		req.device = devices[i]
		req.clearance, err = c.docket().service(ctx, box.Service{}, box.Service{Cmd: req.device.Start + "\n" + req.device.Ready})
		return err
	},
	run: func(ctx context.Context, c call, in *withBody[AttachRequest]) (DeviceStatus, error) {
		if err := c.box.Attach(ctx, in.Body.device, in.Body.clearance); err != nil {
			return DeviceStatus{}, err
		}
		return c.deviceStatus(ctx, in.Body.WaitSec)
	},
}

var detachDevice = operation[BoxRef, DeviceStatus]{
	name: "detachDevice", summary: "End the box's device",
	method: http.MethodDelete, path: "/v1/boxes/{id}/device",
	roles: agents, changes: always[BoxRef],
	run: func(ctx context.Context, c call, _ *BoxRef) (DeviceStatus, error) {
		return DeviceStatus{Profiles: c.deviceNames()}, c.box.Attach(ctx, box.Device{}, "")
	},
}
