package mcpapi

import (
	"context"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/toolset"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// multiRoundTrip is the first revision in which a stateless server can ask
	// the person something.
	multiRoundTrip = "2026-07-28"
	question       = "confirm"
)

func callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	x := exchangeOf(ctx)
	// Nothing can be resumed, so an answer that nobody waits for is wasted.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.request, cancel)()

	call := toolset.Call{Name: req.Params.Name, Arguments: req.Params.Arguments}
	if token := req.Params.GetProgressToken(); token != nil {
		call.Progress = func(p gateway.Progress) {
			// A client that has gone must not stop a write.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(p.Done), Total: float64(p.Total), Message: p.Message,
			})
		}
	}
	if req.Params.RequestState != "" {
		if answer, _ := req.Params.InputResponses[question].(*mcp.ElicitResult); answer == nil || answer.Action != "accept" {
			x.session.Withdraw(ctx, req.Params.RequestState)
			return failure("The person did not confirm, so nothing was changed. Do not try again unless they ask."), nil
		}
		call.Confirm = req.Params.RequestState
	}
	result, err := call.Do(ctx, x.session)
	if err != nil {
		return failure(err.Error()), nil
	}
	if result.Preview != nil && canAsk(req) {
		return ask(result.Preview), nil
	}
	content := []mcp.Content{&mcp.TextContent{Text: string(result.JSON)}}
	for _, image := range result.Images {
		content = append(content, &mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
	}
	return &mcp.CallToolResult{Content: content, IsError: result.Failed}, nil
}

func failure(message string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: message}}, IsError: true}
}

func canAsk(req *mcp.CallToolRequest) bool {
	capabilities := req.ClientCapabilities()
	if req.ProtocolVersion() < multiRoundTrip || capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	// A client that names no mode supports forms.
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

// ask puts the preview to the person. The token travels in the request state,
// which the model does not see.
func ask(preview *gateway.Preview) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		RequestState: preview.Token,
		InputRequests: mcp.InputRequestMap{question: &mcp.ElicitParams{
			Mode: "form", Message: preview.String() + "\n\nGo ahead?",
			RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
		}},
	}
}
