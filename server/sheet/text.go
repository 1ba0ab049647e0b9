package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// declaration is the first line with which Excel is told the separator.
	declaration = regexp.MustCompile(`(?i)^"?sep=([,;|\t])"?[,;]*\n`)
	lineEnds    = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
)

func readText(data []byte, options Options) (*Table, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	text := lineEnds.Replace(string(data))
	if at := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 }); at >= 0 {
		return nil, fmt.Errorf(`line %d is not UTF-8 text, so its accents cannot be read: save the file as "CSV UTF-8" or as .xlsx`, 1+strings.Count(text[:at], "\n"))
	}
	separators := ",;\t|"
	if m := declaration.FindStringSubmatch(text); m != nil {
		separators, text = m[1], text[len(m[0])-1:] // The line still counts.
	}
	// The right separator is the one that gives the most headings.
	separator, most := rune(separators[0]), 0
	for _, candidate := range separators {
		top, _ := records(text, candidate, true, maxTitleRows) // A fault is met again below.
		if at := headingsAt(top, options.IsKey); at >= 0 && filled(top[at].Cells) > most {
			separator, most = candidate, filled(top[at].Cells)
		}
	}
	rows, err := records(text, separator, false, MaxRows)
	if errors.Is(err, csv.ErrBareQuote) {
		// Typed by hand, as in: a "good" essay. Read so leniently, an open quote
		// would swallow the lines after it, so no cell may then have several.
		if lenient, lenientErr := records(text, separator, true, MaxRows); !slices.ContainsFunc(lenient, spansLines) {
			rows, err = lenient, lenientErr
		}
	}
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`line %d has a quotation mark that is unclosed or out of place: put the whole cell in quotation marks, and double those inside it`, fault.StartLine)
	} else if err != nil {
		return nil, err
	}
	t, err := tableOf(rows, options.IsKey)
	if err != nil {
		return nil, err
	}
	t.Commas = separator == ','
	for _, row := range t.Rows {
		if extra := row.Cells[min(len(row.Cells), len(t.Headings)):]; filled(extra) > 0 {
			return nil, fmt.Errorf("line %d has more cells than there are headings, ending in %s: put a cell that holds %q in quotation marks", row.Line, Quote(extra...), separator)
		}
	}
	return t, nil
}

func spansLines(row Row) bool {
	return slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.Contains(cell, "\n") })
}

// records returns the rows that are not blank, and with an error those before it.
func records(text string, separator rune, lenient bool, limit int) ([]Row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, lenient
	reader.TrimLeadingSpace = separator != '\t'
	var rows []Row
	for rest := text; rest != ""; {
		var line string
		// Counted first, as the reader would keep a place for each of them.
		if line, rest, _ = strings.Cut(rest, "\n"); len(line) > maxColumns && strings.Count(line, string(separator)) > 16*maxColumns {
			return nil, errTooLong
		}
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		for i, cell := range cells {
			cells[i] = trim(cell)
		}
		if filled(cells) == 0 {
			continue
		}
		if len(rows) == limit || filled(cells) > maxColumns {
			return rows, errTooLong
		}
		line, _ := reader.FieldPos(0)
		rows = append(rows, Row{line, slices.Clone(cells[:min(len(cells), maxColumns)])})
	}
}
