package cli

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

// A host is an agent's side of boxgate mcp.
type host struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan *mcp.ProgressNotificationParams
	changed  chan struct{}
}

// host starts the adapter. An empty protocol is the latest.
func (u *user) host(protocol string, env ...string) host {
	h := host{t: u.t, progress: make(chan *mcp.ProgressNotificationParams, 100), changed: make(chan struct{}, 100)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { h.progress <- r.Params },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { h.changed <- struct{}{} },
	})
	cmd := u.command("mcp")
	cmd.Env = append(cmd.Env, env...)
	var err error
	h.ClientSession, err = client.Connect(u.t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	rig.Check(u.t, err)
	u.t.Cleanup(func() { h.Close() })
	return h
}

func (h host) call(wantError bool, tool string, args JSON) string {
	h.t.Helper()
	result, err := h.CallTool(h.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args, Meta: mcp.Meta{"progressToken": tool}})
	rig.Check(h.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError || len(result.Content) != 1 {
		h.t.Errorf("%s: want one block, and isError %v: %s", tool, wantError, text)
	}
	return text
}

func (h host) tools() (names string) {
	for tool, err := range h.Tools(h.t.Context(), nil) {
		rig.Check(h.t, err)
		names += tool.Name + " "
	}
	return names
}

func receive[T any](t *testing.T, from chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-time.After(rig.Patience):
		t.Fatal("no notification came")
	}
	return item
}

// The gateway reports progress every 15 s.
func TestAdapterForwardsProgress(t *testing.T) {
	u := newUser(t)
	h := u.host("", "BOXGATE_TOOL_TIMEOUT_SEC=1920", "PSBX_TOOL_TIMEOUT_SEC=1")
	result := rig.Later(func() string { return h.call(false, "sandbox_exec", JSON{"cmd": untilGo}) })
	rig.Equal[any](t, "the token", receive(t, h.progress).ProgressToken, "sandbox_exec")
	u.box.Sh("touch go")
	rig.Contains(t, result(), `"exitCode":0`)
}

func TestAdapterForwardsToolsAndCancellation(t *testing.T) {
	for _, protocol := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(protocol, func(t *testing.T) {
			u := newUser(t, "spawn prompt mkfifo")
			h := u.host(protocol, "BOXGATE_BOX=", "BOXGATE_TOOL_TIMEOUT_SEC=1920")
			rig.Contains(t, h.InitializeResult().Instructions, "sandbox_start", "sandbox_sync")
			rig.Contains(t, h.tools(), "sandbox_start ", "sandbox_exec ", "sandbox_sync ", "sandbox_pull ")
			rig.Contains(t, h.call(false, "sandbox_exec", JSON{"id": u.box.ID, "cmd": "echo hi"}), `"stdout":"hi\n"`)
			rig.Contains(t, h.call(true, "sandbox_status", JSON{"id": "nothing"}), `"status":404`)

			ctx, cancel := context.WithCancel(t.Context())
			go h.CallTool(ctx, &mcp.CallToolParams{Name: "sandbox_exec", Arguments: JSON{"id": u.box.ID, "cmd": "mkfifo x"}}) //nolint:errcheck // it is cancelled
			u.g.AwaitApproval()
			cancel()
			rig.Eventually(t, "the prompt is withdrawn", func() bool { return len(u.g.Approvals()) == 0 })
		})
	}
}

func TestAdapterOfOneBoxAnnouncesItsWait(t *testing.T) {
	u := newUser(t)
	h := u.host("", "PSBX_TOOL_TIMEOUT_SEC=10")
	rig.Lacks(t, h.tools(), "sandbox_start")
	rig.Contains(t, h.call(false, "sandbox_exec", JSON{"cmd": "sleep 20"}), "still running") // the usual wait is 25 s
}

func TestAdapterSyncsAndPulls(t *testing.T) {
	u := newUser(t, inParts...)
	h, id, large := u.host("", "BOXGATE_BOX="), u.box.ID, noise(2*partSize)
	u.write("app/large", large)
	u.write("app/.gitignore", ".env")
	u.write("app/.env", "mine")
	rig.Contains(t, h.call(false, "sandbox_sync", JSON{"id": id, "localPath": "app", "dest": "app"}), `"sent":[".gitignore","large"]`)
	rig.Equal[any](t, "the token", receive(t, h.progress).ProgressToken, "sandbox_sync")

	u.box.Sh("cd app; rm .gitignore; echo theirs > .env; mv large moved")
	rig.Contains(t, h.call(false, "sandbox_pull", JSON{"id": id, "path": "app", "localPath": u.dir + "/app"}), `"kept":[".env"]`, `"sent":["moved"]`)
	rig.Equal(t, ".env", u.read("app/.env"), "mine")
	rig.Equal(t, "it came back the same", u.read("app/moved") == large, true)

	rig.Contains(t, h.call(true, "sandbox_sync", JSON{"id": id, "localPath": "missing"}), `"code":"not_found"`, `"status":404`, `"hint":"`)
	rig.Contains(t, h.call(true, "sandbox_sync", JSON{"localPath": "app"}), "id: it is missing")
	rig.Contains(t, h.call(true, "sandbox_pull", JSON{"id": id, "path": "app", "localPath": "app", "dry_run": true}), "no such argument", "dryRun")
	u.box.Call("POST", "/takeover", nil).Want(200)
	rig.Contains(t, h.call(true, "sandbox_sync", JSON{"id": id, "localPath": "app"}), `"status":423`)
}

func TestAdapterOutlivesTheGateway(t *testing.T) {
	u := newUser(t)
	u.g.Signal(syscall.SIGTERM)
	h := u.host("")
	rig.Contains(t, h.call(true, "sandbox_exec", JSON{"cmd": "echo early >> runs"}), `"status":503`, "Nothing ran")
	u.g.Run()
	receive(t, h.changed)
	rig.Eventually(t, "the gateway's tools are listed", func() bool { return strings.Contains(h.tools(), "sandbox_exec") })

	result := rig.Later(func() string { return h.call(true, "sandbox_exec", JSON{"cmd": "echo once >> runs; sleep 600"}) })
	rig.Eventually(t, "it runs", func() bool { return u.box.Succeeds("test -s runs") })
	u.g.Signal(syscall.SIGKILL)
	rig.Contains(t, result(), `"status":502`, "may have taken effect")
	rig.Contains(t, h.tools(), "sandbox_exec")
	u.g.Run()
	rig.Contains(t, h.call(false, "sandbox_exec", JSON{"cmd": "cat runs"}), `"stdout":"once\n"`)
}

func TestTheAdapterEndsOnABadToken(t *testing.T) {
	adapter := newUser(t).start(nil, "--token", "wrong", "mcp")
	adapter.exits(1)
	rig.Contains(t, adapter.output(), "401 unauthenticated")
}
