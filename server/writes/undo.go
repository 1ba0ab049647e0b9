package writes

import (
	"context"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

type undoArguments struct {
	Change string `json:"change" doc:"change.id from the result of the write"`
}

type undoResult struct {
	Restored int `json:"restored" doc:"How many values are as they were before the change"`
}

// undoTool may call the checks' read functions whatever the key's allowed tools.
// It may write only with what the key, or the tool that made the change, may use.
func undoTool(reads []string) gateway.Extension {
	return gateway.Tool[undoArguments, undoResult]{
		Name:    gateway.UndoTool,
		Summary: "Undo an earlier change of yours: revert grades, feedback, dates, enrolments, groups or text to what they were.",
		Effect:  catalog.Write, Role: catalog.User, Uses: reads,
		Prepare: func(ctx context.Context, c *gateway.Call, args undoArguments) error {
			return c.PrepareUndo(ctx, args.Change)
		},
		Run: func(ctx context.Context, c *gateway.Call, _ undoArguments) (undoResult, error) {
			restored, err := c.Undo(ctx)
			return undoResult{restored}, err
		},
	}.Extension()
}
