package conversation

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// gemini drives Gemini CLI by the Agent Client Protocol, which is its only
// way to be given an MCP server that is in none of its settings files.
type gemini struct{}

// toolTimeout is Gemini CLI's default, for which that protocol has no field.
func (gemini) toolTimeout() time.Duration { return 10 * time.Minute }

func (gemini) args(_ context.Context, t *turn) []string {
	return slices.Concat(t.Args, []string{"--acp"})
}

type object = map[string]any

func (gemini) talk(t *turn, input io.WriteCloser, output *bufio.Reader) error {
	c := &acpClient{turn: t, input: json.NewEncoder(input), output: output}
	if _, err := c.call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}}); err != nil {
		return err
	}
	session, err := c.openSession()
	if err != nil {
		return err
	}
	if err := t.begin(session); err != nil {
		return err
	}
	result, err := c.call("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": t.prompt}}})
	c.flush()
	if err == nil && result.StopReason != "end_turn" {
		err = fmt.Errorf("it stopped with %s", result.StopReason)
	}
	return err
}

// An acpClient makes one call at a time, and answers the agent's meanwhile.
type acpClient struct {
	*turn
	input  *json.Encoder
	output *bufio.Reader
	text   strings.Builder // of a message that comes in pieces
}

const acpAuthRequired = -32000

type acpResult struct{ SessionID, StopReason string }

type acpMessage struct {
	ID     json.RawMessage
	Method string
	Result acpResult
	Error  *struct {
		Code    int
		Message string
		Data    struct{ Details string }
	}
	Params struct {
		Update struct {
			SessionUpdate, Title string
			Content              struct{ Text string }
		}
		ToolCall acpToolCall
	}
}

type acpToolCall struct {
	Title string
	Meta  struct {
		Gemini struct {
			MCP struct {
				Server string `json:"server_name"`
			}
		} `json:"gemini-cli"`
	} `json:"_meta"`
}

func (c *acpClient) openSession() (string, error) {
	var env []object
	for name, value := range c.settings {
		env = append(env, object{"name": name, "value": value})
	}
	params := object{"cwd": c.state.Directory, "mcpServers": []object{{"name": "boxgate", "command": c.Server[0], "args": c.Server[1:], "env": env}}}
	if c.session == "" {
		result, err := c.call("session/new", params)
		return result.SessionID, err
	}
	params["sessionId"] = c.session
	_, err := c.call("session/load", params)
	return c.session, err
}

func (c *acpClient) write(message object) {
	message["jsonrpc"] = "2.0"
	_ = c.input.Encode(message) // if it has ended, its output has too
}

func (c *acpClient) call(method string, params object) (acpResult, error) {
	c.write(object{"id": method, "method": method, "params": params})
	for message := range events[acpMessage](c.output) {
		switch {
		case message.Method == "session/update":
			c.show(message)
		case message.Method == "session/request_permission":
			c.write(object{"id": message.ID, "result": object{"outcome": c.permit(message.Params.ToolCall)}})
		case message.Method != "" || message.ID == nil:
		case message.Error != nil && message.Error.Code == acpAuthRequired:
			return acpResult{}, fmt.Errorf("%s; run gemini by itself once, and choose how it signs in", message.Error.Message)
		case message.Error != nil:
			return acpResult{}, fmt.Errorf("%s: %s", method, cmp.Or(message.Error.Data.Details, message.Error.Message))
		default:
			return message.Result, nil
		}
	}
	return acpResult{}, errUnfinished
}

// permit refuses all but boxgate's tools, as the other CLIs do when nobody can be asked.
func (c *acpClient) permit(call acpToolCall) object {
	if call.Meta.Gemini.MCP.Server == "boxgate" {
		return object{"outcome": "selected", "optionId": "proceed_once"}
	}
	c.Note("refused, since it needs a permission: %s", call.Title)
	return object{"outcome": "cancelled"}
}

func (c *acpClient) show(message acpMessage) {
	if !c.began { // loading a session replays it
		return
	}
	switch update := message.Params.Update; update.SessionUpdate {
	case "agent_message_chunk":
		c.text.WriteString(update.Content.Text)
	case "tool_call":
		c.flush()
		c.noteTool(update.Title)
	}
}

func (c *acpClient) flush() {
	if c.text.Len() > 0 {
		c.Say(c.text.String())
	}
	c.text.Reset()
}
