// Package shapetest reads shaped results back, for tests and benchmarks: it
// joins pages into one document and turns tables into objects.
package shapetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"
)

// Join returns the document that pages were cut from, as encoding/json decodes
// it. It fails if a page does not start exactly where the one before it ended.
func Join(pages [][]byte) (map[string]any, error) {
	var whole map[string]any
	for i, data := range pages {
		var page map[string]any
		if err := json.Unmarshal(data, &page); err != nil {
			return nil, fmt.Errorf("page %d: %w", i+1, err)
		}
		paging, _ := page["paging"].(map[string]any)
		delete(page, "paging")
		delete(page, "cursor")
		if i == 0 {
			whole = page
			continue
		}
		from, _ := paging["from"].([]any)
		if len(from) == 0 {
			return nil, fmt.Errorf("page %d does not say where it starts", i+1)
		}
		if _, err := merge(whole, page, from); err != nil {
			return nil, fmt.Errorf("page %d, from %v: %w", i+1, from, err)
		}
	}
	return whole, nil
}

// merge adds to whole the part of the same value that a page holds.
func merge(whole, part any, from []any) (merged any, err error) {
	step, rest := from[0], from[1:]
	index, _ := step.(float64)
	name, _ := step.(string)
	switch whole := whole.(type) {
	case string:
		if more, ok := part.(string); ok && int(index) == utf8.RuneCountInString(whole) {
			return whole + more, nil
		}
	case map[string]any:
		more, ok := part.(map[string]any)
		if _, begun := whole[name]; !ok || begun != (len(rest) > 0) {
			break
		}
		if len(rest) > 0 {
			more[name], err = merge(whole[name], more[name], rest)
		}
		maps.Copy(whole, more)
		return whole, err
	case []any:
		more, _ := part.([]any)
		at := int(index)
		if _, err := fmt.Sscanf(name, "cell %d", &at); err == nil {
			more = more[min(at, len(more)):] // a row's earlier cells only hold their place
		}
		switch {
		case len(rest) == 0 && at == len(whole):
			return append(whole, more...), nil
		case len(rest) > 0 && at == len(whole)-1 && len(more) > 0:
			whole[at], err = merge(whole[at], more[0], rest)
			return append(whole, more[1:]...), err
		}
	}
	return nil, fmt.Errorf("step %v does not continue the pages before", step)
}

// Records returns the rows of a decoded table, an object with "columns" and
// "rows", as objects keyed by column name. Constant columns are put back and
// empty cells are left out. A nested table becomes a []map[string]any.
func Records(table any) []map[string]any {
	t, _ := table.(map[string]any)
	everyRow, _ := t["every_row"].(map[string]any)
	return records(t["columns"], t["rows"], everyRow)
}

func records(header, body any, everyRow map[string]any) []map[string]any {
	columns, _ := header.([]any)
	rows, _ := body.([]any)

	// Constants of a nested table carry its name as a prefix.
	own := maps.Clone(everyRow)
	nested := map[string]map[string]any{}
	for _, column := range columns {
		inner, _ := column.(map[string]any)
		for table := range inner {
			nested[table] = map[string]any{}
			for path, value := range everyRow {
				if name, ok := strings.CutPrefix(path, table+"."); ok {
					nested[table][name] = value
					delete(own, path)
				}
			}
		}
	}
	out := make([]map[string]any, len(rows))
	for i, row := range rows {
		out[i] = map[string]any{}
		maps.Copy(out[i], own)
		cells, _ := row.([]any)
		for j, cell := range cells {
			if cell == nil {
				continue
			}
			switch column := columns[j].(type) {
			case string:
				out[i][column] = cell
			case map[string]any:
				for table, header := range column {
					out[i][table] = records(header, cell, nested[table])
				}
			}
		}
	}
	return out
}
