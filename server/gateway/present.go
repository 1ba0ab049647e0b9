package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/bedel-mcp/bedel/server/jq"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
)

// present turns the outcomes of a request into its first page.
func (s *Session) present(ctx context.Context, req *Request, outcomes []outcome) (Result, error) {
	if req.Each == nil && outcomes[0].err != nil {
		return Result{}, outcomes[0].err
	}
	var result Result
	notes := notesOf(outcomes)
	failed := 0
	for _, o := range outcomes {
		result.Images = append(result.Images, o.call.images...)
		if o.err != nil {
			failed++
		}
	}
	result.Failed = failed == len(outcomes)

	var head shape.Object
	if failed > 0 {
		head = append(head, shape.Member{Name: "failed", Value: fmt.Sprintf("%d of %d items", failed, len(outcomes))})
	}
	if notes != nil {
		head = append(head, shape.Member{Name: "notes", Value: notes})
	}
	if j := outcomes[0].call.job; len(j.steps) > 0 {
		if entries := j.entries(nil); len(entries) > 0 {
			head = append(head, shape.Member{Name: "change", Value: s.gateway.report(j.changeID(), entries, s.gateway.whyIrreversible(j.steps))})
		}
	}
	wrote := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.call.Effect != catalog.Read })
	body, err := s.document(ctx, req, outcomes)
	if err != nil && wrote && req.JQ != "" {
		// A write must not look as if it failed, or it would be made again.
		head = append(head, shape.Member{Name: "jq_failed", Value: "the call itself ran, and this is its plain result. " + detail(err)})
		req.JQ = ""
		body, err = s.document(ctx, req, outcomes)
	}
	if err == nil {
		result.JSON, err = s.paginate(context.WithoutCancel(ctx), req.Tool, append(head, body...))
	}
	if err != nil && wrote {
		err = fmt.Errorf("the call ran, so do not repeat it, but its result cannot be shown: %w", err)
	}
	return result, err
}

func notesOf(outcomes []outcome) (notes []string) {
	for _, o := range outcomes {
		for _, note := range o.call.notes {
			if note = redact.Text(note); !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func (s *Session) document(ctx context.Context, req *Request, outcomes []outcome) (shape.Object, error) {
	if req.JQ != "" {
		return s.queried(ctx, req, outcomes)
	}
	items := make([]any, len(outcomes))
	var hints shape.Object
	for i, o := range outcomes {
		item := shape.Object{{Name: "item", Value: i}}
		if o.err != nil {
			items[i] = append(item, shape.Member{Name: "error", Value: redact.Text(o.err.Error())})
			continue
		}
		view, err := s.view(req, o)
		if err != nil || req.Each == nil {
			return view, err
		}
		view, hints = shape.Hints(view)
		items[i] = append(item, shape.Member{Name: "result", Value: view})
	}
	return append(hints, shape.Member{Name: "each", Value: items}), nil
}

func (s *Session) view(req *Request, o outcome) (shape.Object, error) {
	if req.Raw {
		data, err := s.data(req, o)
		return shape.Object{{Name: "result", Value: data}}, err
	}
	view, err := shape.View(o.call.Entry.Function, o.result, s.shapeOptions(req))
	object, _ := view.(shape.Object)
	return object, err
}

// data returns a result in Moodle's own structure.
func (s *Session) data(req *Request, o outcome) (any, error) {
	if req.Raw {
		return shape.Stored(o.call.Entry.Function, o.result, req.Select)
	}
	return shape.Readable(o.call.Entry.Function, o.result, s.shapeOptions(req))
}

func (s *Session) shapeOptions(req *Request) shape.Options {
	return shape.Options{Select: req.Select, Location: s.Location(), Lang: s.Token.Lang, SiteURL: s.Site().URL, ForSheet: req.forSheet}
}

// queried runs the request's jq program. With each, its input is the list of
// results, null for an item that failed. No program can hide Moodle's warnings
// or an item's error: they stand beside its output.
func (s *Session) queried(ctx context.Context, req *Request, outcomes []outcome) (shape.Object, error) {
	inputs := make([]any, len(outcomes))
	var errs, warnings []any
	for i, o := range outcomes {
		if o.err != nil {
			errs = append(errs, shape.Object{{Name: "item", Value: i}, {Name: "error", Value: redact.Text(o.err.Error())}})
			continue
		}
		warnings = append(warnings, shape.Warnings(o.call.Entry.Function, o.result)...)
		var err error
		if inputs[i], err = s.data(req, o); err != nil {
			return nil, err
		}
	}
	var input any = inputs
	if req.Each == nil {
		input = inputs[0]
	}
	limits := s.gateway.config.Limits
	output, err := jq.Run(ctx, req.JQ, input, isolate.Limits{Time: limits.JQTime.Duration, Memory: limits.ChildMemory.Bytes})
	if err != nil {
		return nil, err
	}
	var doc shape.Object
	if errs != nil {
		doc = append(doc, shape.Member{Name: "errors", Value: errs})
	}
	if warnings != nil {
		doc = append(doc, shape.Member{Name: "warnings", Value: warnings})
	}
	return append(doc, shape.Member{Name: "result", Value: output}), nil
}
