// Package anthropic speaks Anthropic's Messages API, through the official SDK.
package anthropic

import (
	"context"
	"errors"
	"net/url"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/bedel-mcp/bedel/server/chat/model"
)

type provider struct {
	model.Endpoint
	messages sdk.MessageService
}

// New returns the provider at an endpoint.
func New(e model.Endpoint) model.Provider {
	// Unlike a whole client, the service takes no address, key or header from the
	// environment. A retry could be billed twice.
	return provider{e, sdk.NewMessageService(option.WithBaseURL(e.URL), option.WithAPIKey(e.Key),
		option.WithHTTPClient(model.Client), option.WithMaxRetries(0), option.WithoutOpenTelemetry())}
}

func (p provider) Stream(ctx context.Context, req model.Request, progress func(model.Reply)) (model.Reply, error) {
	params, prefix := p.params(req)
	stream := p.messages.NewStreaming(ctx, params)
	defer stream.Close()
	var a answer
	for a.stop == "" && stream.Next() {
		a.add(stream.Current())
		progress(a.soFar())
	}
	for stream.Next() { // Reading to the end frees the connection for the next round.
		a.add(stream.Current())
	}
	reply := a.soFar()
	switch a.stop {
	case "":
		return reply, p.failure(stream.Err())
	case sdk.StopReasonRefusal:
		return reply, &model.Failure{Cause: model.Declined}
	case sdk.StopReasonModelContextWindowExceeded:
		return reply, &model.Failure{Cause: model.TooLong}
	}
	reply.Truncated = a.stop == sdk.StopReasonMaxTokens
	reply.Calls, reply.Memo = a.calls(), memoOf(prefix, a.blocks)
	return reply, nil
}

func (p provider) failure(err error) *model.Failure {
	if refusal, ok := errors.AsType[*sdk.Error](err); ok {
		return p.Refusal(refusal.StatusCode, string(refusal.Type()), refusal.Message)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return p.Failure(model.Unreachable, failed.Err.Error())
	}
	return &model.Failure{Cause: model.Cut}
}

// block is one block of a reply's content.
type block struct {
	Type string
	// Body is the text, the reasoning or the arguments.
	Body                []byte
	ID, Name, Signature string
}

// answer gathers a stream's events. The SDK's own accumulator replaces malformed
// arguments with empty ones, which would make a call that the model never asked for.
type answer struct {
	blocks  []block
	text    strings.Builder
	written int
	usage   model.Usage
	stop    sdk.StopReason
}

func (a *answer) add(event sdk.MessageStreamEventUnion) {
	switch event.Type {
	case "message_start":
		u := event.Message.Usage
		a.usage = model.Usage{Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens, Estimated: true}
	case "content_block_start":
		b := event.ContentBlock
		a.blocks = append(a.blocks, block{Type: b.Type, ID: b.ID, Name: b.Name, Signature: b.Signature})
		if b.Type == "text" && a.text.Len() > 0 {
			a.text.WriteString("\n\n")
		}
		a.extend(event.Index, b.Text, b.Thinking+b.Data, "")
	case "content_block_delta":
		d := event.Delta
		a.extend(event.Index, d.Text, d.Thinking+d.PartialJSON, d.Signature)
	case "message_delta":
		// Counts are totals, and those that have not changed may be left out.
		u := event.Usage
		a.usage = model.Usage{Input: max(a.usage.Input, u.InputTokens), Output: u.OutputTokens, Estimated: !u.JSON.OutputTokens.Valid(),
			CacheRead: max(a.usage.CacheRead, u.CacheReadInputTokens), CacheWrite: max(a.usage.CacheWrite, u.CacheCreationInputTokens)}
		a.stop = event.Delta.StopReason
	}
}

func (a *answer) extend(index int64, text, unseen, signature string) {
	if index < 0 || index >= int64(len(a.blocks)) {
		return
	}
	b := &a.blocks[index]
	b.Body, b.Signature = append(b.Body, text+unseen...), b.Signature+signature
	a.text.WriteString(text)
	a.written += len(text) + len(unseen)
}

func (a *answer) soFar() model.Reply {
	reply := model.Reply{Text: a.text.String(), Usage: a.usage}
	if a.usage.Estimated {
		reply.Usage.Output = max(a.usage.Output, model.Estimate(a.written))
	}
	return reply
}

func (a *answer) calls() (calls []model.Call) {
	for _, b := range a.blocks {
		if b.Type == "tool_use" {
			calls = append(calls, model.Call{ID: b.ID, Name: b.Name, Arguments: string(b.Body)})
		}
	}
	return calls
}
