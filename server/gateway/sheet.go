package gateway

import (
	"context"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Sheet runs a read as if the key had asked for it, allowed tools and audit
// included, and returns its whole result as rows. Its notes become the call's.
// Of req it uses Tool, Arguments, Select and JQ.
func (c *Call) Sheet(ctx context.Context, req Request) (shape.Sheet, error) {
	s := c.Session
	req = Request{Tool: toolName(req.Tool), Arguments: req.Arguments, Select: req.Select, JQ: req.JQ, forSheet: true}
	errNotRead := fmt.Errorf("%s takes only reads of Moodle's data, which %s is not", c.Entry.Name, req.Tool)
	if entry, ok := s.Reach.Inventory.Entry(req.Tool); ok && entry.Effect != catalog.Read || req.Tool == c.Entry.Name {
		return shape.Sheet{}, errNotRead
	}
	calls, err := s.prepare(ctx, &req, c.job)
	if err != nil {
		return shape.Sheet{}, err
	}
	if calls[0].Effect != catalog.Read || calls[0].needsConfirmation() {
		return shape.Sheet{}, errNotRead
	}
	outcomes := s.executeAll(ctx, calls)
	c.touch(calls[0].touch()...)
	if err := outcomes[0].err; err != nil {
		return shape.Sheet{}, err
	}
	for _, note := range notesOf(outcomes) {
		c.Note("%s", note)
	}
	doc, err := s.document(ctx, &req, outcomes)
	if err != nil {
		return shape.Sheet{}, err
	}
	if req.JQ == "" {
		return shape.SheetOf(doc)
	}
	sheet, err := shape.SheetOfData(doc.Get("result"), strings.Join(req.Select, " ")+" "+req.JQ)
	sheet.Beside = append(doc[:len(doc)-1], sheet.Beside...) // The warnings.
	return sheet, err
}
