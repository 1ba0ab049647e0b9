package files

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"github.com/bedel-mcp/bedel/server/shape"
)

// CSV writes a sheet as Excel reads one: UTF-8 with a byte order mark, and no
// text that would run as a formula.
type CSV struct{ w *csv.Writer }

// NewCSV starts a sheet. With semicolon it also has decimal commas.
func NewCSV(out io.Writer, semicolon bool) CSV {
	buffered := bufio.NewWriter(out)
	_, _ = buffered.WriteString("\ufeff") // Flush reports any error.
	w := csv.NewWriter(buffered)          // It takes the buffer as its own.
	w.UseCRLF = true
	if semicolon {
		w.Comma = ';'
	}
	return CSV{w}
}

// Texts writes a row of text.
func (c CSV) Texts(texts ...string) {
	record := make([]string, len(texts))
	for i, text := range texts {
		record[i] = inert(text)
	}
	_ = c.w.Write(record) // Flush reports any error.
}

// Row writes cells of dynamic data.
func (c CSV) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = shape.CellText(cell)
		if _, isNumber := cell.(float64); isNumber && c.w.Comma == ';' {
			texts[i] = strings.Replace(texts[i], ".", ",", 1)
		}
	}
	c.Texts(texts...)
}

// Flush writes what is buffered, and returns the first error so far.
func (c CSV) Flush() error {
	c.w.Flush()
	return c.w.Error()
}

var (
	negativeNumber = regexp.MustCompile(`^-\d+(?:[.,]\d+)*(?: ?%)?$`)
	formulaStart   = regexp.MustCompile(`^[\s\p{Z}\p{C}"]*[-=+@－＝＋＠]`)
	// A spreadsheet that expects another separator starts cells in mid-text. A
	// dash and a space there are a list's bullet.
	innerFormula = regexp.MustCompile(`([,;\t\n])("*(?:[=+@]|-\S))`)
	lineEnds     = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// inert puts an apostrophe before whatever a spreadsheet would run as a formula.
func inert(text string) string {
	if !strings.ContainsAny(text, "-=+@－＝＋＠\r") || negativeNumber.MatchString(text) {
		return text
	}
	text = innerFormula.ReplaceAllString(lineEnds.Replace(text), "$1'$2")
	if formulaStart.MatchString(text) {
		return "'" + text
	}
	return text
}
