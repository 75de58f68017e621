package api

import (
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/gitarchive"
	"github.com/boxgate/boxgate/internal/version"
)

// Settings are what a reload can change of the operations themselves.
type Settings struct {
	Origin     string             // where clients reach the API
	GitArchive *gitarchive.Remote // nil unless the operator has one
	Workspace  string             // the directory of the only box, under boxgate serve
	Devices    []box.Device
	E2BPorts   []int // open in every sandbox that the E2B SDK creates
}

// Configure applies settings.
func (g *Gateway) Configure(s Settings) { g.settings.Store(&s) }

// Settings returns those in force, which must not be changed.
func (g *Gateway) Settings() *Settings { return g.settings.Load() }

// About is what a client needs to know of a gateway.
type About struct {
	Version          string        `json:"version"`
	Caller           auth.Identity `json:"caller"`
	TransferCap      int64         `json:"transferCap" doc:"The most bytes of file content in one transfer"`
	ChunkedTransfers int64         `json:"chunkedTransfers" doc:"The largest file that can be moved in parts; zero if none can"`
	GitArchive       bool          `json:"gitArchive"`
}

var about = operation[struct{}, About]{
	name: "about", summary: "Describe the gateway, and the caller",
	method: http.MethodGet, path: "/v1/about",
	roles: everyone,
	run: func(_ context.Context, c call, _ *struct{}) (About, error) {
		boxes := c.Fleet.Settings()
		return About{version.String(), c.who, boxes.TransferCap, boxes.ChunkedTransfers, c.Settings().GitArchive != nil}, nil
	},
}
