package agents

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

// newQuickDesk has this test's own program as its claude.
func newQuickDesk(t *testing.T) *desk {
	t.Parallel()
	bin := t.TempDir()
	rig.Check(t, os.Symlink(must(os.Executable()), filepath.Join(bin, "claude")))
	d := newDesk(t, dialect{func(w http.ResponseWriter, a answer) { fmt.Fprint(w, asJSON(a)) }, 400}, bin, "claude")
	d.env = append(d.env, "MODEL_URL="+d.url)
	return d
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func flagValue(name string) string {
	if i := slices.Index(os.Args, name); i > 0 {
		return os.Args[i+1]
	}
	return ""
}

// standInForClaude runs one turn as claude --print does. It keeps a session in a file of the home.
func standInForClaude() {
	ctx, session, history := context.Background(), flagValue("--resume"), ""
	if session == "" {
		session = "session-" + rand.Text()
	} else {
		history = string(must(os.ReadFile(filepath.Join(os.Getenv("HOME"), session))))
	}
	file := must(os.OpenFile(filepath.Join(os.Getenv("HOME"), session), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	remember := func(text string) {
		history += text + "\n"
		must(fmt.Fprintln(file, text))
	}
	emit := func(event rig.JSON) { fmt.Println(asJSON(event)) }
	remember(string(must(io.ReadAll(os.Stdin))))
	emit(rig.JSON{"type": "system", "subtype": "init", "session_id": session})

	tools := connectAsConfigured(ctx)
	defer tools.Close()
	offered := ""
	for tool, err := range tools.Tools(ctx, nil) {
		offered += must(tool, err).Name + " "
	}
	for {
		var a answer
		reply := must(http.Post(os.Getenv("MODEL_URL"), "text/plain", strings.NewReader(offered+history)))
		must(0, json.NewDecoder(reply.Body).Decode(&a))
		remember(asJSON(a))
		if a.Tool == "" {
			emit(rig.JSON{"type": "assistant", "message": rig.JSON{"content": []rig.JSON{{"type": "text", "text": a.Text}}}})
			emit(rig.JSON{"type": "result", "subtype": "success", "is_error": reply.StatusCode != 200})
			return
		}
		remember(must(tools.CallTool(ctx, &mcp.CallToolParams{Name: a.Tool, Arguments: a.Args})).Content[0].(*mcp.TextContent).Text)
	}
}

func connectAsConfigured(ctx context.Context) *mcp.ClientSession {
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	must(0, json.Unmarshal([]byte(flagValue("--mcp-config")), &config))
	server := config.MCPServers["boxgate"]
	return must(mcp.NewClient(&mcp.Implementation{Name: "stand-in"}, nil).Connect(ctx, &mcp.CommandTransport{Command: exec.Command(server.Command, server.Args...)}, nil))
}
