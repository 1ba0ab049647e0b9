package introspect

import (
	"context"
	_ "embed" // For the PHP scripts.
	"encoding/json"
	"fmt"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

//go:embed catalog.php
var catalogScript string

// step is one progress message of catalog.php. One field is set.
type step struct {
	Started  *catalog.Skipped  `json:"started"`
	Function *catalog.Function `json:"function"`
	Skipped  *catalog.Skipped  `json:"skipped"`
}

// Catalog reads every external function of the site, with descriptions. A
// function whose definition throws, exits or crashes PHP is listed as skipped.
//
// A default that is computed from the clock, the user or a site setting is left
// out, so the same code gives the same catalogue on every run.
func Catalog(ctx context.Context, p *PHP) (*catalog.Catalog, error) {
	var (
		functions []*catalog.Function
		skipped   []catalog.Skipped
	)
	for {
		from := len(functions) + len(skipped)
		out, runErr := p.execute(ctx, request{Script: catalogScript, Input: map[string]int{"from": from}})
		var unfinished *catalog.Skipped
		for _, raw := range out.progress {
			var s step
			if err := json.Unmarshal(raw, &s); err != nil {
				return nil, fmt.Errorf("reading a definition from PHP: %w", err)
			}
			unfinished = s.Started
			if s.Function != nil {
				functions = append(functions, s.Function)
			} else if s.Skipped != nil {
				s.Skipped.Reason = oneLine(s.Skipped.Reason)
				skipped = append(skipped, *s.Skipped)
			}
		}
		if runErr == nil {
			var release string
			if err := json.Unmarshal(out.result, &release); err != nil {
				return nil, fmt.Errorf("reading the release from PHP: %w", err)
			}
			return catalog.New(release, functions, skipped)
		}
		if unfinished == nil {
			return nil, runErr
		}
		// A function is blamed only if it also fails first in a fresh process.
		// Two plugins may declare the same class, and each works alone.
		if len(functions)+len(skipped) == from {
			unfinished.Reason = runErr.Error()
			skipped = append(skipped, *unfinished)
		}
	}
}
