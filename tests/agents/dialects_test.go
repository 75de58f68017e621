//go:build full

package agents

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/boxgate/boxgate/tests/rig"
)

func sendEvents(w http.ResponseWriter, events ...rig.JSON) {
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], asJSON(event))
	}
}

// anthropic is the Messages API.
func anthropic(w http.ResponseWriter, a answer) {
	block, delta, stop := rig.JSON{"type": "text", "text": ""}, rig.JSON{"type": "text_delta", "text": a.Text}, "end_turn"
	if a.Tool != "" {
		block = rig.JSON{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": "mcp__boxgate__" + a.Tool, "input": rig.JSON{}}
		delta, stop = rig.JSON{"type": "input_json_delta", "partial_json": asJSON(a.Args)}, "tool_use"
	}
	usage := rig.JSON{"input_tokens": 1, "output_tokens": 1}
	sendEvents(w,
		rig.JSON{"type": "message_start", "message": rig.JSON{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": "stand-in", "content": []any{}, "usage": usage}},
		rig.JSON{"type": "content_block_start", "index": 0, "content_block": block},
		rig.JSON{"type": "content_block_delta", "index": 0, "delta": delta},
		rig.JSON{"type": "content_block_stop", "index": 0},
		rig.JSON{"type": "message_delta", "delta": rig.JSON{"stop_reason": stop}, "usage": usage},
		rig.JSON{"type": "message_stop"},
	)
}

// openAI is the Responses API.
func openAI(w http.ResponseWriter, a answer) {
	item := rig.JSON{"type": "message", "role": "assistant", "content": []rig.JSON{{"type": "output_text", "text": a.Text}}}
	if a.Tool != "" {
		item = rig.JSON{"type": "function_call", "call_id": "call_" + rand.Text(), "namespace": "mcp__boxgate_agent", "name": a.Tool, "arguments": asJSON(a.Args)}
	}
	response := rig.JSON{"id": "resp_" + rand.Text()}
	sendEvents(w,
		rig.JSON{"type": "response.created", "response": response},
		rig.JSON{"type": "response.output_item.done", "item": item},
		rig.JSON{"type": "response.completed", "response": response},
	)
}

// google is the Gemini API.
func google(w http.ResponseWriter, a answer) {
	part := rig.JSON{"text": a.Text}
	if a.Tool != "" {
		part = rig.JSON{"functionCall": rig.JSON{"name": strings.Replace(a.Tool, "sandbox_", "mcp_boxgate_sandbox_", 1), "args": a.Args}}
	}
	fmt.Fprintf(w, "data: %s\n\n", asJSON(rig.JSON{"candidates": []rig.JSON{{"content": rig.JSON{"role": "model", "parts": []rig.JSON{part}}, "finishReason": "STOP"}}}))
}
