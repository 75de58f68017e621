package api

import (
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/box"
)

type declareInput struct {
	BoxRef
	Body box.Declaration
}

var declareService = operation[declareInput, box.ServiceStatus]{
	name: "declareService", summary: "Give a port a URL, or make or change a service",
	method: http.MethodPost, path: "/v1/boxes/{id}/services",
	roles: agents, changes: always[declareInput],
	spawns: func(c call, in *declareInput) ([]spawn, error) {
		service, err := c.box.Preview(in.Body)
		return []spawn{{in.ID, service.Cmd, service.Cwd}}, err
	},
	run: func(ctx context.Context, c call, in *declareInput) (box.ServiceStatus, error) {
		return c.box.Declare(ctx, in.Body)
	},
}
