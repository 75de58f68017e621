package cli

import (
	"errors"
	"fmt"
	"time"
)

var healthCommand = command{
	use: "health", short: "Check that the gateway answers", example: "boxgate --endpoint https://boxgate.example.com health",
	route: "GET /health",
	show: func(r reply) {
		if r["ok"] == true {
			fmt.Println("ok")
		}
	},
	verdict: func(r reply) error {
		if r["ok"] != true {
			return errors.New("the endpoint is not a healthy gateway")
		}
		return nil
	},
}

var tokenCommands = command{use: "tokens", short: "Make, list and revoke tokens, as an admin", children: []command{
	{
		use: "create <name>", short: "Make a token, and print it this once", example: "boxgate tokens create claude --role agent",
		flags: []flag{{"role", "role", "agent", "admin, agent or human"}, {"team", "team", "", "its team (default your own)"}},
		route: "POST /v1/tokens", show: value("token"),
	},
	{
		use: "list", short: "List tokens, without their secrets", example: "boxgate tokens list",
		route: "GET /v1/tokens", show: table("tokens", "id", "role", "team", "createdAt", "name"),
	},
	{use: "revoke <tokenId>", short: "Revoke a token", example: `boxgate tokens revoke "$ID"`, route: "DELETE /v1/tokens/{tokenId}"},
}}

var scopeFlag = flag{"scope", "scope", "", "once, or box for the same action for the rest of the box's life (default once)"}

// ofNamedBox narrows a list of the team's to the box that is named, if one is.
func ofNamedBox(c *call) error {
	if all := take[bool](c, "all"); !all && c.gateway.Box != "" {
		c.fields["box"] = c.gateway.Box
	}
	return nil
}

var allBoxesFlag = flag{"all", "all a", false, "of all the team's boxes, also if one is named"}

var approvalCommands = command{use: "approvals", short: "Answer the actions that wait for a person", children: []command{
	{
		use: "list", short: "List the actions that wait", example: "boxgate approvals list --all", flags: []flag{allBoxesFlag},
		route: "GET /v1/approvals", prepare: ofNamedBox, show: table("approvals", "id", "box", "actor", "action", "asks.reason", "input"),
	},
	{
		use: "approve <approvalId>", short: "Let an action go ahead", example: `boxgate approvals approve "$ID"`, flags: []flag{scopeFlag},
		route: "POST /v1/approvals/{approvalId}/approve", show: value("input"),
	},
	{
		use: "refuse <approvalId>", short: "Deny an action", example: `boxgate approvals refuse "$ID" --note 'use the staging database'`,
		flags: []flag{scopeFlag, {"note", "note", "", "what the agent is told"}},
		route: "POST /v1/approvals/{approvalId}/refuse", show: value("input"),
	},
}}

var auditCommand = command{
	use: "audit", short: "Read the policies' verdicts, newest first", example: "boxgate audit --decision deny --since 2h",
	flags: []flag{
		allBoxesFlag,
		{"action", "action", "", "processSpawn, networkEgress, portExpose, fileTransfer or httpRequest"},
		{"decision", "decision", "", "allow, prompt or deny"},
		{"actor", "actor", "", "a token's name"},
		{"policy", "policy", "", "a policy's name"},
		{"text", "text", "", "a part of the input"},
		{"since", "since", "", "a `time` such as 2027-01-31T09:00:00Z, or an age such as 2h"},
		{"until", "until", "", "a `time` or an age"},
		{"order", "order", "", "newest or oldest first"},
		limitFlag("the most entries (default 100)"), afterFlag,
	},
	route: "GET /v1/audit",
	prepare: func(c *call) error {
		for _, field := range []string{"since", "until"} {
			if age, err := time.ParseDuration(c.text(field)); err == nil {
				c.fields[field] = time.Now().Add(-age).UTC().Format(time.RFC3339)
			}
		}
		return ofNamedBox(c)
	},
	show: table("entries", "time", "box", "actor", "action", "decision", "mode", "count", "policy", "input"),
}
