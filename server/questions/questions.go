// Package questions reads GIFT, Aiken and Moodle XML as people save them, and
// finds the faults that Moodle would hide or import as something else.
package questions

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Set is question text that is ready for Moodle.
type Set struct {
	// Text holds the questions that have no fault.
	Text string
	// Count is how many questions Text holds.
	Count int
	// Faults each kept a question out of Text.
	Faults Findings
	// Remarks are about what imports, but perhaps not as it was meant.
	Remarks Findings
	// Suspects are what Moodle may refuse, depending on the site and the call.
	Suspects Findings
}

// Expected is how many questions a call sends. An import leaves it as the call's
// state, for the check that reads a quiz back.
type Expected int

// Findings are statements about lines of the original text. The first few are
// kept and the rest counted.
type Findings struct {
	Count int
	first []string
}

const maxFindings = 10

func (f *Findings) add(line int, format string, args ...any) {
	if f.Count++; f.Count <= maxFindings {
		f.first = append(f.first, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
	}
}

func (f Findings) String() string {
	text := strings.Join(f.first, "; ")
	if more := f.Count - len(f.first); more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

var readers = map[string]func(text string) (Set, error){"aiken": readAiken, "gift": readGIFT, "xml": readXML}

// Read reads questions in the format gift, aiken or xml. It is an error if none
// can be imported.
func Read(format string, data []byte) (Set, error) {
	read := readers[format]
	if read == nil {
		return Set{}, fmt.Errorf("the format must be gift, aiken or xml, not %.20q", format)
	}
	text, err := decode(data)
	if err != nil {
		return Set{}, err
	}
	set, err := read(text)
	if err == nil && set.Count > 0 {
		return set, nil
	}
	if other := formatOf(text); other != "" && other != format {
		return Set{}, fmt.Errorf("the text is not %s, but looks like %s: give the format %q", format, other, other)
	}
	switch {
	case err != nil:
		return Set{}, err
	case set.Faults.Count > 0:
		return Set{}, errors.New(set.Faults.String())
	}
	return Set{}, errors.New("the text holds no questions")
}

var (
	xmlSign   = regexp.MustCompile(`^\s*(<\?xml|<quiz[\s>])`)
	aikenSign = regexp.MustCompile(`(?im)^\s*answer\s*:\s*[a-z]\b`)
	giftSign  = regexp.MustCompile(`(?s)\{\s*([=~#].*?|T|F|TRUE|FALSE)?\s*\}`)
)

// formatOf names the format that a text seems to be in, if any.
func formatOf(text string) string {
	switch {
	case xmlSign.MatchString(text):
		return "xml"
	case aikenSign.MatchString(text):
		return "aiken"
	case giftSign.MatchString(text):
		return "gift"
	}
	return ""
}

var documents = map[string]string{
	"PK\x03\x04": "a Word document or another zip", "\xd0\xcf\x11\xe0": "a Word document", "%PDF-": "a PDF", `{\rtf`: "rich text (RTF)",
}

var (
	// A byte order mark also turns up inside files that were joined, and old
	// Windows programs end a file with Ctrl-Z.
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "")
	fenced   = regexp.MustCompile("(?s)^(\\s*)```\\w*[ \t]*(\n.*\n)```\\s*$")
)

// decode returns a file's text with plain line ends and the same line numbers.
func decode(data []byte) (string, error) {
	for magic, kind := range documents {
		if bytes.HasPrefix(data, []byte(magic)) {
			return "", fmt.Errorf("the file is %s: save the questions as plain text in UTF-8", kind)
		}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(declaredEncoding(data)), data)
	if err != nil {
		return "", fmt.Errorf("the file cannot be read as text: %w", err)
	}
	text := lineEnds.Replace(string(data))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8, so its accents would be lost: save the file again with the encoding UTF-8", number)
		}
	}
	if match := fenced.FindStringSubmatch(text); match != nil {
		text = match[1] + match[2]
	}
	return text, nil
}

// Word processors write their line and page breaks with these.
var softBreaks = strings.NewReplacer("\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// eachLine visits the trimmed lines of a plain-text format. A line of no-break
// spaces is thus blank, as it looks.
func eachLine(text string, visit func(number int, line string)) {
	number := 0
	for line := range strings.Lines(softBreaks.Replace(text)) {
		number++
		visit(number, strings.TrimSpace(line))
	}
}

// grades are the percentages, of either sign, that Moodle lets an answer earn.
var grades = []float64{0, 5, 10, 100. / 9, 12.5, 100. / 7, 100. / 6, 20, 25, 30, 100. / 3, 40, 50, 60, 200. / 3, 70, 75, 80, 500. / 6, 90, 100}

func (s *Set) checkGrade(line int, percent string) {
	value, err := strconv.ParseFloat(strings.TrimSpace(percent), 64)
	if err == nil && !slices.ContainsFunc(grades, func(g float64) bool { return math.Abs(g-math.Abs(value)) < 0.001 }) {
		s.Suspects.add(line, `%g%% is not one of Moodle's grades: use one such as 50 or 33.33333, or give matchgrades "nearest"`, value)
	}
}
