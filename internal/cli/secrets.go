package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

var showSecrets = table("secrets", "name", "updatedAt", "masked")

var secretCommands = command{use: "secrets", short: "Keep the team's secrets, and give them to boxes", children: []command{
	{use: "list", short: "List secrets, without their values", example: "boxgate secrets list", route: "GET /v1/secrets", show: showSecrets},
	{
		use: "set <name>", short: "Make or replace a secret, from stdin or a hidden prompt",
		example: "boxgate secrets set NPM_TOKEN\ngh auth token | boxgate secrets set GH_TOKEN",
		route:   "PUT /v1/secrets/{name}", show: showSecrets,
		prepare: func(c *call) (err error) {
			c.fields["value"], err = readSecret(c.text("name"))
			return err
		},
	},
	{
		use: "import [file]", short: "Make or replace a secret for each line of a .env file, or of stdin", example: "boxgate secrets import .env",
		route: "POST /v1/secrets", show: showSecrets,
		prepare: func(c *call) (err error) {
			c.fields["dotenv"], err = readText(take[string](c, "file"))
			return err
		},
	},
	{use: "delete <name>", short: "Delete a secret", example: "boxgate secrets delete NPM_TOKEN", route: "DELETE /v1/secrets/{name}"},
	{
		use: "give [names]...", short: "Choose all the secrets that a box's commands get as variables", example: "boxgate secrets give NPM_TOKEN GH_TOKEN",
		route: putInBox + "/secrets", show: details("secrets"),
	},
}}

// readSecret takes no argument for the value, which the shell's history and ps would show.
func readSecret(name string) (string, error) {
	if !isTerminal(os.Stdin) {
		text, err := readText("-")
		return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), err
	}
	restore, err := makeRaw() // in which Ctrl-C cannot leave the echo off
	if err != nil {
		return "", err
	}
	defer restore()
	secret, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword("Value of " + printable(name) + ": ")
	if errors.Is(err, io.EOF) {
		err = interrupted
	}
	return secret, err
}
