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
	judge: func(ctx context.Context, c call, in *declareInput) error {
		before, after, err := c.box.Preview(in.Body)
		if err != nil {
			return err
		}
		// In full, so that another change meanwhile cannot make it something that was not judged.
		in.Body = after.Declaration()
		in.Body.Clearance, err = c.docket().service(ctx, before, after)
		return err
	},
	run: func(ctx context.Context, c call, in *declareInput) (box.ServiceStatus, error) {
		return c.box.Declare(ctx, in.Body)
	},
}

type serviceInput struct {
	BoxRef
	Name string `path:"name"`
}

var rotateKey = operation[serviceInput, box.ServiceStatus]{
	name: "rotateKey", summary: "Give a service a new URL, and end the old one's connections",
	method: http.MethodPost, path: "/v1/boxes/{id}/services/{name}/rotate",
	roles: agents, changes: always[serviceInput],
	run: func(_ context.Context, c call, in *serviceInput) (box.ServiceStatus, error) {
		return c.box.RotateKey(in.Name)
	},
}

var removeService = operation[serviceInput, Box]{
	name: "removeService", summary: "End a service: its URL, its connections and its command",
	method: http.MethodDelete, path: "/v1/boxes/{id}/services/{name}",
	roles: agents, changes: always[serviceInput],
	run: func(ctx context.Context, c call, in *serviceInput) (Box, error) {
		err := c.box.RemoveService(ctx, in.Name)
		return c.describe(c.box), err
	},
}
