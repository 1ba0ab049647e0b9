package anthropic

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/bedel-mcp/bedel/server/chat/model"
)

// params also returns a digest of all that comes before the reply.
func (p provider) params(req model.Request) (_ sdk.MessageNewParams, prefix string) {
	// Tools come before the system text, so its cache mark covers both.
	params := sdk.MessageNewParams{Model: p.Model, MaxTokens: req.MaxTokens,
		System: []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}}
	for _, t := range req.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: t.Name, Description: sdk.String(t.Description), InputSchema: param.Override[sdk.ToolInputSchemaParam](t.Schema)}})
	}
	hash := sha256.New()
	digest := func(v any) string {
		_ = json.NewEncoder(hash).Encode(v) // It holds only text and valid JSON.
		return hex.EncodeToString(hash.Sum(nil))
	}
	prefix = digest([]any{p.Endpoint, req.System, req.Tools})
	for _, m := range req.Messages {
		if m.FromModel {
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(content(m, prefix)...))
		} else {
			params.Messages = append(params.Messages, sdk.NewUserMessage(sdk.NewTextBlock(m.Text)))
		}
		if len(m.Calls) > 0 {
			params.Messages = append(params.Messages, sdk.NewUserMessage(results(m.Calls)...))
		}
		prefix = digest(m)
	}
	last := params.Messages[len(params.Messages)-1].OfUser.Content
	*last[len(last)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
	return params, prefix
}

// memo is a reply with reasoning, block by block. The API wants reasoning back
// unchanged, and refuses it once anything before it has changed, as it does when
// old messages drop out.
type memo struct {
	Prefix string
	Blocks []block
}

func memoOf(prefix string, blocks []block) string {
	if !slices.ContainsFunc(blocks, func(b block) bool { return strings.HasSuffix(b.Type, "thinking") }) {
		return ""
	}
	data, _ := json.Marshal(memo{prefix, blocks}) // It holds only text.
	return string(data)
}

func content(m model.Message, prefix string) (content []sdk.ContentBlockParamUnion) {
	var kept memo
	if json.Unmarshal([]byte(m.Memo), &kept) != nil || kept.Prefix != prefix {
		kept.Blocks = append([]block{{Type: "text", Body: []byte(m.Text)}}, slices.Repeat([]block{{Type: "tool_use"}}, len(m.Calls))...)
	}
	calls := m.Calls
	for _, b := range kept.Blocks {
		switch body := string(b.Body); {
		case b.Type == "thinking":
			content = append(content, sdk.NewThinkingBlock(b.Signature, body))
		case b.Type == "redacted_thinking":
			content = append(content, sdk.NewRedactedThinkingBlock(body))
		case b.Type == "text" && strings.TrimSpace(body) != "":
			content = append(content, sdk.NewTextBlock(body))
		case b.Type == "tool_use" && len(calls) > 0:
			content = append(content, sdk.NewToolUseBlock(calls[0].ID, json.RawMessage(calls[0].Arguments), calls[0].Name))
			calls = calls[1:]
		}
	}
	return content
}

func results(calls []model.Call) (content []sdk.ContentBlockParamUnion) {
	for _, c := range calls {
		result := sdk.NewToolResultBlock(c.ID, c.Result, c.Failed)
		for _, image := range c.Images {
			picture := sdk.NewImageBlockBase64(image.MIMEType, base64.StdEncoding.EncodeToString(image.Data))
			result.OfToolResult.Content = append(result.OfToolResult.Content, sdk.ToolResultBlockParamContentUnion{OfImage: picture.OfImage})
		}
		content = append(content, result)
	}
	return content
}
