package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type anthropicBlock struct {
	Type, Text, ID, Thinking, Signature string
	Input                               map[string]any
	ToolUseID                           string `json:"tool_use_id"`
	Content                             []anthropicBlock
}

func readAnthropic(req *Request) error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens int64 `json:"max_tokens"`
		Tools     []struct {
			Schema struct{ Type string } `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []anthropicBlock
		}
	}
	if err := json.Unmarshal([]byte(req.Body), &body); err != nil {
		return err
	}
	req.MaxTokens, req.Messages = body.MaxTokens, len(body.Messages)
	if req.Header.Get("Anthropic-Version") == "" || body.Model == "" || !body.Stream || body.MaxTokens < 1 || len(body.Messages)%2 == 0 {
		return errors.New("it needs a version, a model, stream, max_tokens, and the user's message last")
	}
	for _, tool := range body.Tools {
		if tool.Schema.Type != "object" {
			return errors.New("a tool's input_schema must be an object's")
		}
	}
	var used, due []string
	for i, m := range body.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] || len(m.Content) == 0 {
			return fmt.Errorf("message %d is empty, or its role is out of turn", i)
		}
		for _, b := range m.Content {
			switch {
			case b.Type == "text" && strings.TrimSpace(b.Text) != "", b.Type == "thinking" && b.Signature == "signed "+b.Thinking:
			case b.Type == "tool_use" && b.Input != nil && !slices.Contains(used, b.ID):
				used, due = append(used, b.ID), append(due, b.ID)
			case b.Type == "tool_result" && len(due) > 0 && due[0] == b.ToolUseID && b.Content[0].Text != "":
				due, req.Results = due[1:], append(req.Results, b.Content[0].Text)
			default:
				return fmt.Errorf("message %d has an invalid block: %+v", i, b)
			}
		}
		if m.Role == "user" && len(due) > 0 {
			return fmt.Errorf("message %d lacks the results of %q", i, due)
		}
	}
	return nil
}

func streamAnthropic(s stream, reply Reply) {
	send := func(event string, data object) {
		data["type"] = event
		s.send(event, data)
	}
	index := 0
	block := func(start object, deltaType, field, content string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces(content) {
			send("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: piece}})
		}
		for _, delta := range more {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
		index++
	}
	u := reply.Usage
	send("message_start", object{"message": object{"id": "msg_1", "type": "message", "role": "assistant", "content": []any{}, "usage": object{
		"input_tokens": u.Input, "output_tokens": 1, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite}}})
	send("ping", object{})
	if reply.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.Thinking, object{"type": "signature_delta", "signature": "signed " + reply.Thinking})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	if !s.goesOn(reply) {
		return
	}
	if reply.Type != "" {
		send("error", errorOf(reply.Type, reply.Message))
		return
	}
	reason := "end_turn"
	for _, c := range reply.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Arguments)
		reason = "tool_use"
	}
	if reply.Truncated {
		reason = "max_tokens"
	}
	send("message_delta", object{"delta": object{"stop_reason": reason, "stop_sequence": nil}, "usage": object{"output_tokens": u.Output}})
	send("message_stop", object{})
}
