// Curious is a policy with something to say about every action.
package main

import (
	"fmt"
	"strings"

	"github.com/boxgate/boxgate/policies/sdk"
)

func init() {
	sdk.Register(sdk.Policy{ProcessSpawn: spawn, NetworkEgress: egress, PortExpose: expose, FileTransfer: transfer, HTTPRequest: visit})
}

// spawn denies a program whose last argument is "tell" with what it knows of it.
func spawn(req *sdk.Request) sdk.Verdict {
	if args := req.Args(); req.Phase == "exec" && len(args) > 0 && args[len(args)-1].Text == "tell" {
		return sdk.Deny(fmt.Sprintf("%s=%s %v in %s from %s by %s/%s", req.Program, req.Executable, req.Argv, req.Cwd, req.Parent, req.Actor, req.Role))
	}
	return sdk.Allow()
}

func egress(req *sdk.Request) sdk.Verdict {
	if req.Port == 25 {
		return sdk.Deny("no mail to " + req.Host)
	}
	return sdk.Allow()
}

func expose(req *sdk.Request) sdk.Verdict {
	if req.Port == 5432 && req.Access == "public" {
		return sdk.Deny("keep " + req.Service + " private")
	}
	return sdk.Allow()
}

func transfer(req *sdk.Request) sdk.Verdict {
	switch {
	case req.Direction == "download" && strings.HasSuffix(req.Path, "/.env"):
		return sdk.Deny("it holds secrets")
	case req.Direction == "upload" && strings.HasPrefix(req.Path, "/work/.github/"):
		return sdk.Deny("workflows are changed by people")
	case strings.HasSuffix(req.Path, ".ask"):
		return sdk.Prompt("have a look")
	}
	return sdk.Allow()
}

func visit(req *sdk.Request) sdk.Verdict {
	switch req.Path {
	case "/admin":
		return sdk.Deny("not from outside").WithStatus(404)
	case "/login":
		return sdk.Deny("sign in first").WithStatus(302).WithResponseHeader("Location", "/sso?"+req.Query)
	case "/ask":
		return sdk.Prompt("have a look")
	case "/split":
		return sdk.Allow().WithRequestHeader("A", "b\r\nC: d")
	case "/frame":
		return sdk.Allow().WithRequestHeader("content-length", "0")
	case "/tell":
		return sdk.Deny(fmt.Sprintf("%s %s:%d by %q from %s\n%s", req.Method, req.Service, req.Port, req.Actor, req.Client, req.Headers))
	}
	return sdk.Allow().WithRequestHeader("x-user", "user of "+req.Header("x-ticket")).WithRequestHeader("X-Ticket", "").
		WithResponseHeader("X-Frame-Options", "DENY").WithResponseHeader("X-Powered-By", "")
}

func main() {}
