// Package jq runs a model's jq program over a result. The program sees nothing
// but that value, and runs in a child process under limits.
package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/bedel-mcp/bedel/server/isolate"
)

const (
	maxProgramBytes = 16 << 10
	// maxValues and maxDepth bound the output, which the server must hold as data.
	maxValues = 500_000
	maxDepth  = 64
)

var job = isolate.Register("jq", evaluate)

// Check reports whether program is one that [Run] can start.
func Check(program string) error {
	if _, err := compile(program); err != nil {
		return fmt.Errorf("jq: %w", err)
	}
	return nil
}

// compile grants nothing: without options, gojq has an empty environment and
// refuses modules and further inputs.
func compile(program string) (*gojq.Code, error) {
	if len(program) > maxProgramBytes {
		return nil, fmt.Errorf("the program has %d bytes and the limit is %d", len(program), maxProgramBytes)
	}
	query, err := gojq.Parse(program)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("syntax error at byte %d: %w", syntax.Offset, err)
	}
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query)
}

// request is what the child reads.
type request struct {
	Program string `json:"program"`
	Input   any    `json:"input"`
}

// Run applies program to input and returns dynamic data: the program's output
// if it has exactly one, and otherwise the list of its outputs.
func Run(ctx context.Context, program string, input any, limits isolate.Limits) (any, error) {
	data, err := json.Marshal(request{program, input})
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	data, err = job.Run(ctx, data, limits)
	switch {
	case errors.Is(err, isolate.ErrTime), errors.Is(err, isolate.ErrMemory), errors.Is(err, isolate.ErrOutput):
		return nil, fmt.Errorf("jq: %w: simplify the program, or give it less with select", err)
	case err != nil:
		return nil, fmt.Errorf("jq: %w", err)
	}
	var output any
	if err := decode(data, &output); err != nil {
		return nil, fmt.Errorf("jq: reading the output: %w", err)
	}
	return dynamic(output), nil
}

func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}

// dynamic replaces each json.Number in v with an int64 or a float64.
func dynamic(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if n, err := v.Float64(); err == nil {
			return n
		}
		return v.String() // too large for any number type
	case []any:
		for i, item := range v {
			v[i] = dynamic(item)
		}
	case map[string]any:
		for name, item := range v {
			v[name] = dynamic(item)
		}
	}
	return v
}

// evaluate runs in the child.
func evaluate(data []byte) ([]byte, error) {
	var req request
	if err := decode(data, &req); err != nil {
		return nil, err
	}
	code, err := compile(req.Program)
	if err != nil {
		return nil, err
	}
	outputs, left := []any{}, maxValues
	for iter := code.Run(req.Input); ; {
		v, ok := iter.Next()
		if err, failed := v.(error); failed {
			if halt, halted := errors.AsType[*gojq.HaltError](err); !halted || halt.Value() != nil {
				return nil, fmt.Errorf("%.500s. The program reads Moodle's own structure, not columns and rows: here %s", err.Error(), sketch(req.Input))
			}
			break
		}
		if !ok {
			break
		}
		if err := measure(v, 0, &left); err != nil {
			return nil, err
		}
		outputs = append(outputs, v)
	}
	if len(outputs) == 1 {
		return gojq.Marshal(outputs[0])
	}
	return gojq.Marshal(outputs)
}

// measure takes the number of values in v from left.
func measure(v any, depth int, left *int) error {
	if *left--; *left < 0 {
		return fmt.Errorf("the output has more than %d values: filter or count them in the program", maxValues)
	}
	if depth > maxDepth {
		return fmt.Errorf("the output is nested more than %d deep", maxDepth)
	}
	items, _ := v.([]any)
	if object, ok := v.(map[string]any); ok {
		items = slices.Collect(maps.Values(object))
	}
	for _, item := range items {
		if err := measure(item, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}

// sketch describes the outermost structure of the input.
func sketch(v any) string {
	switch v := v.(type) {
	case []any:
		if len(v) == 0 {
			return "an empty list"
		}
		return "a list that starts with " + sketch(v[0])
	case map[string]any:
		return fmt.Sprintf("an object with the fields %.400s", strings.Join(slices.Sorted(maps.Keys(v)), ", "))
	}
	return "a value of type " + gojq.TypeOf(v)
}
