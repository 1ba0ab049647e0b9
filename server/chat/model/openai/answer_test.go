package openai

import (
	"testing"

	"github.com/bedel-mcp/bedel/server/chat/model"
	sdk "github.com/sashabaranov/go-openai"
)

func TestAllOutputIsCountedOnce(t *testing.T) {
	for name, usage := range map[string]sdk.Usage{
		"reasoning in both":      {PromptTokens: 100, CompletionTokens: 50, TotalTokens: 150},
		"reasoning in the total": {PromptTokens: 100, CompletionTokens: 10, TotalTokens: 150},
		"no total":               {PromptTokens: 100, CompletionTokens: 50},
	} {
		var a answer
		a.add(sdk.ChatCompletionStreamResponse{Usage: &usage})
		if got, want := a.soFar().Usage, (model.Usage{Input: 100, Output: 50}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
