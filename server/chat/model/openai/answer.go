package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/chat/model"
	sdk "github.com/sashabaranov/go-openai"
)

// answer gathers a stream's chunks.
type answer struct {
	// input and written are for the estimate.
	input   int64
	written int
	begun   bool

	text   strings.Builder
	calls  []*call
	usage  *sdk.Usage
	finish sdk.FinishReason
}

type call struct {
	index     int
	id, name  string
	arguments []byte
}

func (a *answer) add(chunk sdk.ChatCompletionStreamResponse) {
	a.begun = true
	if chunk.Usage != nil && chunk.Usage.PromptTokens > 0 {
		a.usage = chunk.Usage
	}
	for _, choice := range chunk.Choices {
		d := choice.Delta
		a.text.WriteString(d.Content + d.Refusal)
		a.written += len(d.Content) + len(d.Refusal) + len(d.ReasoningContent)
		a.finish = cmp.Or(choice.FinishReason, a.finish)
		for _, part := range d.ToolCalls {
			c := a.callOf(part)
			c.name, c.arguments = cmp.Or(c.name, part.Function.Name), append(c.arguments, part.Function.Arguments...)
			a.written += len(part.Function.Name) + len(part.Function.Arguments)
		}
	}
}

// callOf returns the call that a part continues or begins. Some servers give
// every call the index 0, or none, so a new id also begins one.
func (a *answer) callOf(part sdk.ToolCall) *call {
	index := *cmp.Or(part.Index, new(0))
	for _, c := range slices.Backward(a.calls) {
		if c.index == index && (part.ID == "" || part.ID == c.id) {
			return c
		}
	}
	c := &call{index: index, id: part.ID}
	a.calls = append(a.calls, c)
	return c
}

func (a *answer) soFar() model.Reply {
	reply := model.Reply{Text: a.text.String()}
	if u := a.usage; u != nil {
		cached := min(cmp.Or(u.PromptTokensDetails, &sdk.PromptTokensDetails{}).CachedTokens, u.PromptTokens)
		// Some servers count reasoning only in the total.
		output := max(u.CompletionTokens, u.TotalTokens-u.PromptTokens)
		reply.Usage = model.Usage{Input: int64(u.PromptTokens - cached), CacheRead: int64(cached), Output: int64(output)}
	} else if a.begun {
		reply.Usage = model.Usage{Input: a.input, Output: model.Estimate(a.written), Estimated: true}
	}
	return reply
}
