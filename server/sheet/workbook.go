package sheet

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/thedatashed/xlsxreader"
)

// worksheet is what the child process hands back for each sheet.
type worksheet struct {
	Name   string
	Hidden bool
	Rows   []Row
}

var workbookJob = isolate.Register("workbook", func(data []byte) ([]byte, error) {
	sheets, err := worksheets(data)
	if err != nil {
		return nil, err
	}
	return json.Marshal(sheets)
})

func readWorkbook(ctx context.Context, data []byte, options Options) (*Table, error) {
	output, err := workbookJob.Run(ctx, data, options.Limits)
	if err != nil {
		return nil, fmt.Errorf("the workbook cannot be read (%w): save the sheet as .xlsx again, or as CSV", err)
	}
	var sheets, found []worksheet
	if err := json.Unmarshal(output, &sheets); err != nil {
		return nil, err
	}
	for _, s := range sheets {
		if wanted := strings.TrimSpace(options.Sheet); strings.EqualFold(strings.TrimSpace(s.Name), wanted) ||
			wanted == "" && !s.Hidden && (len(sheets) == 1 || headingsAt(s.Rows, options.IsKey) >= 0) {
			found = append(found, s)
		}
	}
	switch {
	case len(found) == 1:
		return tableOf(found[0].Rows, options.IsKey)
	case len(found) > 1:
		return nil, fmt.Errorf("the sheets %s all have such a table: name one as sheet", sheetNames(found))
	case options.Sheet != "":
		return nil, fmt.Errorf("the workbook has no sheet %s, only %s", Quote(options.Sheet), sheetNames(sheets))
	}
	return nil, fmt.Errorf("%w in the sheets %s", ErrNoHeadings, sheetNames(sheets))
}

func sheetNames(sheets []worksheet) string {
	var names []string
	for _, s := range sheets {
		names = append(names, s.Name)
	}
	return Quote(names...)
}

func worksheets(data []byte) ([]worksheet, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	if _, err := fs.Stat(archive, "content.xml"); err == nil {
		return nil, errors.New("it is an OpenDocument file")
	}
	// The library would return the reading aid in place of the text.
	if shared, _ := fs.ReadFile(archive, "xl/sharedStrings.xml"); bytes.Contains(shared, []byte("<rPh")) {
		return nil, errors.New("it has phonetic guides")
	}
	files := new(zip.ReadCloser)
	files.File = archive.File
	book, err := xlsxreader.OpenReaderZip(files)
	if err != nil {
		return nil, err
	}
	var index struct {
		Sheets []struct {
			State string `xml:"state,attr"`
		} `xml:"sheets>sheet"`
	}
	var formats styles
	if err := errors.Join(decode(archive, "xl/workbook.xml", &index), decode(archive, "xl/styles.xml", &formats)); err != nil {
		return nil, err
	}
	sheets := make([]worksheet, len(book.Sheets))
	for i, name := range book.Sheets {
		details, err := detailsOf(book.GetSheetFileForSheetName(name), formats)
		if err != nil {
			return nil, err
		}
		sheets[i] = worksheet{Name: name, Hidden: strings.HasSuffix(strings.ToLower(index.Sheets[i].State), "hidden")}
		for row := range book.ReadRows(name) {
			if row.Error != nil {
				return nil, fmt.Errorf("row %d: %w", row.Index, row.Error)
			}
			cells, err := cellsOf(row, details)
			if err != nil {
				return nil, err
			} else if len(sheets[i].Rows) == MaxRows {
				return nil, errTooLong
			} else if filled(cells) > 0 {
				sheets[i].Rows = append(sheets[i].Rows, Row{row.Index, cells})
			}
		}
	}
	return sheets, nil
}

func cellsOf(row xlsxreader.Row, details map[string]detail) ([]string, error) {
	var cells []string
	for _, cell := range row.Cells {
		column := cell.ColumnIndex()
		if column < 0 || column >= maxColumns {
			return nil, errTooLong
		}
		cells = append(cells, make([]string, max(column+1-len(cells), 0))...)
		d := details[cell.Column+strconv.Itoa(row.Index)]
		switch n, err := strconv.ParseFloat(cell.Value, 64); {
		case d.text != "":
			cells[column] = d.text
		case cell.Type == xlsxreader.TypeBoolean:
			cells[column] = strings.ToUpper(strconv.FormatBool(n != 0))
		case cell.Type != xlsxreader.TypeNumerical || err != nil:
			cells[column] = cell.Value
		case d.percent:
			cells[column] = number(n*100) + "%"
		default:
			cells[column] = number(n)
		}
		cells[column] = trim(strings.ReplaceAll(cells[column], "_x000D_", ""))
	}
	return cells, nil
}

// number has the 15 digits that spreadsheet programs keep.
func number(n float64) string {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
	text := strconv.FormatFloat(n, 'f', -1, 64)
	if _, places, _ := strings.Cut(text, "."); len(places) == 3 {
		text += "0"
	}
	return text
}

func decode(archive *zip.Reader, name string, target any) error {
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		return err
	}
	return xml.Unmarshal(data, target)
}

type styles struct {
	Custom []numberFormat `xml:"numFmts>numFmt"`
	Cells  []numberFormat `xml:"cellXfs>xf"`
}

type numberFormat struct {
	ID   int    `xml:"numFmtId,attr"`
	Code string `xml:"formatCode,attr"`
}

// percent reports whether a style shows 0.85 as 85%.
func (s styles) percent(style int) bool {
	if style < 0 || style >= len(s.Cells) {
		return false
	}
	id := s.Cells[style].ID
	if i := slices.IndexFunc(s.Custom, func(f numberFormat) bool { return f.ID == id }); i >= 0 {
		return strings.Contains(formatLiteral.ReplaceAllString(s.Custom[i].Code, ""), "%")
	}
	return id == 9 || id == 10
}

var formatLiteral = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`)

// detail is what the library does not tell of a cell.
type detail struct {
	percent bool
	// text is set for text in several fonts, of which the library keeps the first.
	text string
}

// detailsOf returns details by cell, such as "B7". It also finds a damaged sheet,
// which the library would take to end early, and formulas that it would pass over.
func detailsOf(file *zip.File, formats styles) (map[string]detail, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	details := map[string]detail{}
	for decoder := xml.NewDecoder(content); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return details, nil
		} else if err != nil {
			return nil, err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		var cell struct {
			Ref     string   `xml:"r,attr"`
			Type    string   `xml:"t,attr"`
			Style   int      `xml:"s,attr"`
			Formula *string  `xml:"f"`
			Value   string   `xml:"v"`
			Runs    []string `xml:"is>r>t"`
		}
		switch err := decoder.DecodeElement(&cell, &start); {
		case err != nil:
			return nil, err
		case cell.Ref == "":
			return nil, errors.New("its cells have no addresses")
		case cell.Formula != nil && cell.Value == "" && cell.Type != "str":
			return nil, fmt.Errorf("the formula in %s has never been calculated", cell.Ref)
		}
		if d := (detail{formats.percent(cell.Style), strings.Join(cell.Runs, "")}); d != (detail{}) {
			details[cell.Ref] = d
		}
	}
}
