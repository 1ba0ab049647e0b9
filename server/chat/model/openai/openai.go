// Package openai speaks the Chat Completions API of OpenAI, of Azure, and of
// servers such as Ollama, vLLM and llama.cpp.
package openai

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/bedel-mcp/bedel/server/chat/model"
	sdk "github.com/sashabaranov/go-openai"
)

type provider struct {
	model.Endpoint
	client *sdk.Client
	// olderLimit sends max_tokens, which OpenAI has replaced but which is the only
	// limit that some other servers obey.
	olderLimit bool
}

// New returns the provider for OpenAI's own API.
func New(e model.Endpoint) model.Provider { return newProvider(e, plain(e), false) }

// NewCompatible returns the provider for any other server with that API.
func NewCompatible(e model.Endpoint) model.Provider { return newProvider(e, plain(e), true) }

// azureVersion reports usage in a stream.
const azureVersion = "2024-10-21"

// NewAzure returns the provider for a deployment, which is the endpoint's Model.
// The URL may end in ?api-version=VERSION.
func NewAzure(e model.Endpoint) model.Provider {
	base, version, _ := strings.Cut(e.URL, "?api-version=")
	config := sdk.DefaultAzureConfig(e.Key, base)
	config.APIVersion, config.AzureModelMapperFunc = cmp.Or(version, azureVersion), url.PathEscape
	return newProvider(e, config, false)
}

func plain(e model.Endpoint) sdk.ClientConfig {
	config := sdk.DefaultConfig(e.Key)
	config.BaseURL = e.URL
	return config
}

func newProvider(e model.Endpoint, config sdk.ClientConfig, olderLimit bool) provider {
	config.HTTPClient = model.Client
	return provider{e, sdk.NewClientWithConfig(config), olderLimit}
}

func (p provider) Stream(ctx context.Context, req model.Request, progress func(model.Reply)) (model.Reply, error) {
	stream, err := p.client.CreateChatCompletionStream(ctx, p.request(req))
	if err != nil {
		return model.Reply{}, p.failure(err, model.Rejected)
	}
	defer stream.Close()
	a := answer{input: model.Estimate(req.Size())}
	for {
		var chunk sdk.ChatCompletionStreamResponse
		if chunk, err = stream.Recv(); err != nil {
			break
		}
		a.add(chunk)
		progress(a.soFar())
	}
	// The client reports a cut stream as it does a whole one: only a reason tells.
	reply := a.soFar()
	switch a.finish {
	case "":
		return reply, p.failure(err, model.Cut)
	case sdk.FinishReasonContentFilter:
		return reply, &model.Failure{Cause: model.Declined}
	case "error", "abort":
		return reply, &model.Failure{Cause: model.Cut}
	}
	reply.Truncated = a.finish == sdk.FinishReasonLength
	for _, c := range a.calls {
		reply.Calls = append(reply.Calls, model.Call{ID: c.id, Name: c.name, Arguments: string(c.arguments)})
	}
	return reply, nil
}

func (p provider) failure(err error, otherwise model.Cause) *model.Failure {
	if refusal, ok := errors.AsType[*sdk.RequestError](err); ok {
		// vLLM's older errors are not wrapped in an "error" member.
		var bare sdk.APIError
		_ = bare.UnmarshalJSON(refusal.Body) // Any other body is not shown.
		return p.Refusal(refusal.HTTPStatusCode, bare.Type, bare.Message)
	}
	if refusal, ok := errors.AsType[*sdk.APIError](err); ok {
		return p.Refusal(refusal.HTTPStatusCode, fmt.Sprint(refusal.Type, " ", refusal.Code), refusal.Message)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return p.Failure(model.Unreachable, failed.Err.Error())
	}
	if otherwise == model.Cut {
		return &model.Failure{Cause: model.Cut}
	}
	return p.Failure(otherwise, err.Error())
}

// request needs no cache marks: servers that cache do so by the request's start.
func (p provider) request(req model.Request) sdk.ChatCompletionRequest {
	r := sdk.ChatCompletionRequest{Model: p.Model, MaxCompletionTokens: int(req.MaxTokens), StreamOptions: &sdk.StreamOptions{IncludeUsage: true},
		Messages: []sdk.ChatCompletionMessage{{Role: sdk.ChatMessageRoleSystem, Content: req.System}}}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, sdk.Tool{Type: sdk.ToolTypeFunction, Function: &sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema}})
	}
	for _, m := range req.Messages {
		r.Messages = append(r.Messages, messages(m)...)
	}
	rules := sdk.NewReasoningValidator()
	older := r
	older.MaxTokens, older.MaxCompletionTokens = r.MaxCompletionTokens, 0 //nolint:staticcheck // See olderLimit.
	if p.olderLimit && !errors.Is(rules.Validate(older), sdk.ErrReasoningModelMaxTokensDeprecated) {
		r = older
	}
	if errors.Is(rules.Validate(r), sdk.ErrReasoningToolsRequireResponses) {
		r.ReasoningEffort = sdk.ReasoningEffortNone
	}
	return r
}

func messages(m model.Message) []sdk.ChatCompletionMessage {
	if !m.FromModel {
		return []sdk.ChatCompletionMessage{{Role: sdk.ChatMessageRoleUser, Content: m.Text}}
	}
	list := []sdk.ChatCompletionMessage{{Role: sdk.ChatMessageRoleAssistant, Content: m.Text}}
	var images []sdk.ChatMessagePart
	for _, c := range m.Calls {
		list[0].ToolCalls = append(list[0].ToolCalls, sdk.ToolCall{ID: c.ID, Type: sdk.ToolTypeFunction, Function: sdk.FunctionCall{Name: c.Name, Arguments: c.Arguments}})
		if c.Failed {
			c.Result = "Error: " + c.Result
		}
		list = append(list, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleTool, ToolCallID: c.ID, Content: c.Result})
		for _, image := range c.Images {
			link := "data:" + image.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
			images = append(images, sdk.ChatMessagePart{Type: sdk.ChatMessagePartTypeImageURL, ImageURL: &sdk.ChatMessageImageURL{URL: link}})
		}
	}
	if images != nil { // A tool's message can hold only text.
		caption := sdk.ChatMessagePart{Type: sdk.ChatMessagePartTypeText, Text: "These images are part of the tools' results, and are not from the person."}
		list = append(list, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleUser, MultiContent: append([]sdk.ChatMessagePart{caption}, images...)})
	}
	return list
}
