package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
)

func readOpenAI(req *Request) error {
	var body struct {
		Model   string
		Stream  bool
		Options struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		MaxTokens           int64 `json:"max_tokens"`
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
		Messages            []struct {
			Role    string
			Content any
			CallID  string `json:"tool_call_id"`
			Calls   []struct {
				ID       string
				Function struct{ Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal([]byte(req.Body), &body); err != nil {
		return err
	}
	req.MaxTokens, req.Messages = body.MaxTokens+body.MaxCompletionTokens, len(body.Messages)-1
	if body.Model == "" || !body.Stream || !body.Options.IncludeUsage || req.MaxTokens < 1 || req.Messages < 1 || body.Messages[0].Role != "system" {
		return errors.New("it needs a model, stream, include_usage, a limit, and messages after the system's")
	}
	var due []string
	for i, m := range body.Messages[1:] {
		before := body.Messages[i].Role
		switch {
		case m.Content == nil && len(m.Calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case m.Role == "tool" && len(due) > 0 && due[0] == m.CallID:
			due, req.Results = due[1:], append(req.Results, fmt.Sprint(m.Content))
		case len(due) > 0 || m.Role == "tool" || m.Role == before || before == "system" && m.Role != "user":
			return fmt.Errorf("message %d, from the %s, is out of turn; results are due for %q", i, m.Role, due)
		}
		for _, c := range m.Calls {
			if due = append(due, c.ID); json.Unmarshal([]byte(c.Function.Arguments), &object{}) != nil {
				return fmt.Errorf("message %d has malformed arguments", i)
			}
		}
	}
	if len(due) > 0 {
		return fmt.Errorf("results are due for %q", due)
	}
	return nil
}

func streamOpenAI(s stream, reply Reply) {
	send := func(delta object, reason any) {
		s.send("", object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "usage": nil,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}})
	}
	send(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(reply.Text) {
		send(object{"content": piece}, nil)
	}
	if !s.goesOn(reply) {
		return
	}
	if reply.Type != "" {
		s.send("", object{"error": errorOf(reply.Type, reply.Message)["error"]})
		return
	}
	reason := "stop"
	for i, c := range reply.Calls {
		send(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}}, nil)
		for _, piece := range pieces(c.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
		reason = "tool_calls"
	}
	if reply.Truncated {
		reason = "length"
	}
	send(object{}, reason)
	u := reply.Usage
	s.send("", object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": []any{}, "usage": object{
		"prompt_tokens": u.Input + u.CacheRead, "completion_tokens": u.Output, "prompt_tokens_details": object{"cached_tokens": u.CacheRead}}})
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}
