// Package sheet reads a table from a CSV file or an XLSX workbook, as people
// save them. It knows nothing of what the columns mean.
package sheet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/isolate"
)

// The limits of a file. Rows that are blank do not count.
const (
	MaxBytes   = 16 << 20
	MaxRows    = 20_000
	maxColumns = 2000
	// maxTitleRows is how far down the headings may be.
	maxTitleRows = 30
)

// Table is the rows below a row of headings. Cells have no space at their ends.
type Table struct {
	Headings []string
	// Rows leaves out blank rows and repeats of the headings.
	Rows []Row
	// Commas is set if commas separate the cells, so that an unquoted decimal
	// comma would have split a number in two.
	Commas bool
}

// Row is one line of a CSV file or one row of a worksheet.
type Row struct {
	// Line counts from 1, as an editor or a spreadsheet program does.
	Line  int
	Cells []string
}

// Cell returns a column's cell, which is empty if there is no such column.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Options say which table to read.
type Options struct {
	// IsKey reports whether a cell is the heading of a column that the table must
	// have. The first row with such a cell and another holds the headings.
	IsKey func(cell string) bool
	// Sheet names a worksheet. It is needed only if several have such a table.
	Sheet string
	// Limits bound the process that reads a workbook.
	Limits isolate.Limits
}

// ErrNoHeadings says that no row satisfies [Options.IsKey].
var ErrNoHeadings = errors.New("no row of headings was found")

var errTooLong = fmt.Errorf("a sheet may have at most %d rows and %d columns: split it", MaxRows, maxColumns)

// Read returns the table in a file, whose kind it tells from the content.
//
// A workbook's numbers have a decimal point, are never rounded to their display,
// and end in % if that is how they are shown. One with three decimal places gets
// a fourth, so that it cannot be taken for thousands.
func Read(ctx context.Context, data []byte, options Options) (*Table, error) {
	switch {
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("a spreadsheet may have at most %d MiB: save only the sheet that you need", MaxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(ctx, data, options)
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return nil, errors.New("this is an .xls workbook, or one with a password: save it as .xlsx without a password, or as CSV")
	case bytes.HasPrefix(data, []byte("%PDF")):
		return nil, errors.New("this is a PDF: upload the spreadsheet itself, as .xlsx or CSV")
	}
	return readText(data, options)
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// headingsAt returns the index of the row of headings, or -1.
func headingsAt(rows []Row, isKey func(string) bool) int {
	rows = rows[:min(len(rows), maxTitleRows)]
	at := -1
	for i, row := range rows {
		// "Name", "Biology" above the table is a title, and the table's own row is wider.
		if filled(row.Cells) > 1 && slices.ContainsFunc(row.Cells, isKey) && (at < 0 || filled(row.Cells) > filled(rows[at].Cells)) {
			at = i
		}
	}
	return at
}

func tableOf(rows []Row, isKey func(string) bool) (*Table, error) {
	at := headingsAt(rows, isKey)
	switch {
	case len(rows) == 0:
		return nil, errors.New("the file is empty")
	case at < 0:
		return nil, fmt.Errorf("%w: line %d has %s", ErrNoHeadings, rows[0].Line, Quote(rows[0].Cells...))
	}
	t := &Table{Headings: rows[at].Cells}
	t.Rows = slices.DeleteFunc(rows[at+1:], func(row Row) bool { return slices.Equal(row.Cells, t.Headings) })
	return t, nil
}

// Quote shows cells in a message, shortened if need be.
func Quote(cells ...string) string {
	const maxCells, maxRunes = 30, 60
	var quoted []string
	for _, cell := range cells {
		if runes := []rune(cell); len(runes) > maxRunes {
			cell = string(runes[:maxRunes]) + "…"
		}
		if len(quoted) == maxCells {
			return strings.Join(quoted, ", ") + " and more"
		} else if cell != "" {
			quoted = append(quoted, fmt.Sprintf("%q", cell))
		}
	}
	return strings.Join(quoted, ", ")
}

// trim also removes the invisible characters that come along with pasted text.
func trim(cell string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "\uFEFF\u200B\u200E\u200F\x1A"))
}
