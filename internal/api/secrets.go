package api

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/boxgate/boxgate/internal/secret"
)

// SecretList is secrets without their values.
type SecretList struct {
	Secrets []secret.Secret `json:"secrets"`
}

var listSecrets = operation[struct{}, SecretList]{
	name: "listSecrets", summary: "List the team's secrets by name",
	method: http.MethodGet, path: "/v1/secrets",
	roles: everyone,
	run: func(_ context.Context, c call, _ *struct{}) (SecretList, error) {
		return SecretList{c.Vault.List(c.who.Team)}, nil
	},
}

// setSecrets returns those that it has set.
func (c call) setSecrets(values map[string]string) (SecretList, error) {
	if err := c.Vault.Set(c.who.Team, values); err != nil {
		return SecretList{}, err
	}
	c.Fleet.RenewSecrets(c.who.Team)
	names := slices.Collect(maps.Keys(values))
	return SecretList{slices.DeleteFunc(c.Vault.List(c.who.Team), func(s secret.Secret) bool { return !slices.Contains(names, s.Name) })}, nil
}

// SecretRef names a secret.
type SecretRef struct {
	Name string `path:"name" doc:"The secret's name, which is also its variable's"`
}

// SecretValue is never given back.
type SecretValue struct {
	Value string `json:"value"`
}

type setSecretInput struct {
	SecretRef
	Body SecretValue
}

var setSecret = operation[setSecretInput, SecretList]{
	name: "setSecret", summary: "Make or replace a secret of the team",
	method: http.MethodPut, path: "/v1/secrets/{name}",
	roles: everyone,
	run: func(_ context.Context, c call, in *setSecretInput) (SecretList, error) {
		return c.setSecrets(map[string]string{in.Name: in.Body.Value})
	},
}

// Dotenv is a .env file.
type Dotenv struct {
	Dotenv string `json:"dotenv" doc:"The text of a .env file. $NAME in it is not expanded"`
}

type importInput struct{ Body Dotenv }

var importSecrets = operation[importInput, SecretList]{
	name: "importSecrets", summary: "Make or replace a secret for each line of a .env file",
	method: http.MethodPost, path: "/v1/secrets",
	roles: everyone,
	run: func(_ context.Context, c call, in *importInput) (SecretList, error) {
		values, err := secret.ParseDotenv(in.Body.Dotenv)
		if err != nil {
			return SecretList{}, err
		}
		return c.setSecrets(values)
	},
}

var deleteSecret = operation[SecretRef, OK]{
	name: "deleteSecret", summary: "Delete a secret of the team",
	method: http.MethodDelete, path: "/v1/secrets/{name}",
	roles: everyone,
	run: func(_ context.Context, c call, in *SecretRef) (OK, error) {
		defer c.Fleet.RenewSecrets(c.who.Team)
		return OK{true}, c.Vault.Delete(c.who.Team, in.Name)
	},
}

// SecretNames are secrets of the team.
type SecretNames struct {
	Names []string `json:"names" maxItems:"256" doc:"All the secrets that the box is to have"`
}

var giveSecrets = operation[withBody[SecretNames], Box]{
	name: "giveSecrets", summary: "Choose the secrets that a box's commands and services get from their next start",
	method: http.MethodPut, path: "/v1/boxes/{id}/secrets",
	roles: agents, changes: always[withBody[SecretNames]],
	run: func(ctx context.Context, c call, in *withBody[SecretNames]) (Box, error) {
		err := c.box.SetSecrets(ctx, in.Body.Names)
		return c.describe(c.box), err
	},
}
