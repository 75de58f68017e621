package api

import (
	"context"
	"net/http"
	"time"
)

// A Port is a TCP port of a box.
type Port struct {
	Port      int    `json:"port"`
	Listening bool   `json:"listening"`
	URL       string `json:"url,omitempty" doc:"If it has been given one"`
}

// PortList is the ports that are listening in a box.
type PortList struct {
	Ports []Port `json:"ports"`
}

var listPorts = operation[BoxRef, PortList]{
	name: "listPorts", summary: "List the listening ports, without waking the box",
	method: http.MethodGet, path: "/v1/boxes/{id}/preview/ports",
	roles: everyone,
	run: func(_ context.Context, c call, _ *BoxRef) (PortList, error) {
		c.box.RefreshPorts()
		list := PortList{Ports: []Port{}}
		for _, port := range c.box.Status().Ports {
			list.Ports = append(list.Ports, Port{port, true, c.box.URLOfPort(port)})
		}
		return list, c.box.CheckNotStopped()
	},
}

type portInput struct {
	BoxRef
	Port    int `path:"port" minimum:"1" maximum:"65535"`
	WaitSec int `query:"waitSec" minimum:"0" maximum:"86400" doc:"How many seconds to wait at most"`
}

var awaitPort = operation[portInput, Port]{
	name: "awaitPort", summary: "Wait until a port is ready",
	method: http.MethodGet, path: "/v1/boxes/{id}/preview/ports/{port}",
	roles: everyone,
	run: func(ctx context.Context, c call, in *portInput) (Port, error) {
		listening, err := c.box.AwaitPort(ctx, in.Port, time.Duration(in.WaitSec)*time.Second)
		return Port{in.Port, listening, c.box.URLOfPort(in.Port)}, err
	},
}

var boxHealth = operation[BoxRef, OK]{
	name: "boxHealth", summary: "Check that a box has not stopped",
	method: http.MethodGet, path: "/v1/boxes/{id}/health",
	roles: everyone,
	run:   func(_ context.Context, c call, _ *BoxRef) (OK, error) { return OK{true}, c.box.CheckNotStopped() },
}
