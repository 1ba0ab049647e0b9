package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/shape"
)

type exportArgs struct {
	Name      string         `json:"name" doc:"The read function or report"`
	Arguments map[string]any `json:"arguments,omitempty" doc:"Its arguments"`
	Select    []string       `json:"select,omitempty" doc:"Its fields to export, in place of the default view"`
	JQ        string         `json:"jq,omitempty" doc:"A program over its result that gives a list of objects, one for each row"`
	Filename  string         `json:"filename,omitempty"`
	Semicolon bool           `json:"semicolon,omitempty" doc:"Use semicolons and decimal commas, as Excel expects where people write 7,5"`
}

type exportResult struct {
	DownloadURL string   `json:"downloadUrl,omitempty" param:"url" doc:"Absent if there are no rows"`
	ExpiresAt   string   `json:"expiresAt,omitempty"`
	RowCount    int      `json:"row_count" doc:"Without the header"`
	Header      []string `json:"header,omitempty" param:"verbatim" doc:"The columns"`
}

// excelCell is the most UTF-16 units that a cell of Excel holds.
const excelCell = 32767

func (s *Service) exportTool() gateway.Extension {
	return gateway.Tool[exportArgs, exportResult]{
		Name: "moodle_export_csv", Effect: catalog.Read, Role: catalog.User,
		Summary: "Export any read or report, such as participants or grades, as a CSV spreadsheet for Excel behind a download link",
		Run:     s.export,
	}.Extension()
}

func (s *Service) export(ctx context.Context, c *gateway.Call, args exportArgs) (exportResult, error) {
	if strings.Contains(args.JQ, "@csv") || strings.Contains(args.JQ, "@tsv") {
		return exportResult{}, errors.New("jq must give the rows as a list of objects, without @csv or @tsv: this tool writes the CSV")
	}
	// Binding went through JSON, which rounds large integers.
	arguments, _ := c.Args["arguments"].(map[string]any)
	sheet, err := c.Sheet(ctx, gateway.Request{Tool: args.Name, Arguments: arguments, Select: args.Select, JQ: args.JQ})
	if err != nil {
		return exportResult{}, err
	}
	data, err := encodeCSV(sheet, args.Semicolon, s.config.Settings.Limits.ReplySize)
	if err != nil {
		return exportResult{}, err
	}
	noteLimits(c, sheet)
	if len(sheet.Rows) == 0 {
		return exportResult{}, nil
	}
	name := cmp.Or(strings.TrimSpace(args.Filename), "export")
	if !strings.HasSuffix(strings.ToLower(name), ".csv") {
		name += ".csv"
	}
	slot, err := s.slot(s.save(ctx, c.Session.Key, fromMoodle, name, bytes.NewReader(data), int64(len(data))))
	return exportResult{DownloadURL: slot.FileURL, ExpiresAt: localTime(c, slot.Expires), RowCount: len(sheet.Rows), Header: sheet.Columns}, err
}

// noteLimits tells the caller what the file does not show.
func noteLimits(c *gateway.Call, sheet shape.Sheet) {
	if len(sheet.Beside) > 0 {
		c.Note("Beside the rows, and not in the file: %s", shape.CellText(sheet.Beside))
	}
	switch {
	case len(sheet.Rows) == 0:
		c.Note("The result has no rows, so no file was made.")
	case sheet.Columns == nil:
		c.Note("jq gave bare lists, which were written as they are: no header was added.")
	}
	tooLong := func(cell any) bool {
		text, _ := cell.(string)
		return len(text) > excelCell && len(utf16.Encode([]rune(text))) > excelCell
	}
	if slices.ContainsFunc(sheet.Rows, func(row []any) bool { return slices.ContainsFunc(row, tooLong) }) {
		c.Note("The file has texts longer than the %d characters that a cell of Excel holds.", excelCell)
	}
}

func encodeCSV(sheet shape.Sheet, semicolon bool, limit settings.Size) ([]byte, error) {
	var out bytes.Buffer // Writing to it cannot fail.
	w := NewCSV(&out, semicolon)
	if sheet.Columns != nil {
		w.Texts(sheet.Columns...)
	}
	for _, row := range sheet.Rows {
		if w.Row(row...); int64(out.Len()) > limit.Bytes {
			return nil, fmt.Errorf("the file would be larger than the limit of %s: select fewer fields, or export it in parts", limit)
		}
	}
	err := w.Flush()
	return out.Bytes(), err
}
