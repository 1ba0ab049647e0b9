package edits

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/sheet"
	"golang.org/x/text/unicode/norm"
)

// grading is how an activity is graded: in points, or on a scale.
type grading struct {
	least, most float64
	scale       []string
}

// isBlank reports whether a cell asks for no change. Moodle's export writes a
// missing grade as a dash, behind an apostrophe that keeps it from being a formula.
func isBlank(cell string) bool { return strings.Trim(cell, "'-–—− ") == "" }

var (
	fraction   = regexp.MustCompile(`^(.+?) ?(?:/|out of|of|sobre|de|em) ?([\d.,]+)$`)
	pointsUnit = regexp.MustCompile(` ?(?:pts?\.?|points?|marks?|puntos?|pontos?|valores)$`)
)

// parse returns the grade that a cell means: points, or a scale item's position
// from 1. A bare number is out of outOf, unless that is 0. Whether the grade is in
// range is for the write's own check. Errors continue a sentence that starts with
// the cell.
func (g grading) parse(cell string, outOf float64) (float64, error) {
	if g.scale != nil {
		return g.onScale(cell)
	}
	text := pointsUnit.ReplaceAllString(strings.TrimLeft(strings.ToLower(tidy(cell)), "'"), "")
	if share, ok := strings.CutSuffix(text, "%"); ok {
		text, outOf = strings.TrimSpace(share), 100
	} else if m := fraction.FindStringSubmatch(text); m != nil {
		var err error
		if outOf, err = parseNumber(m[2], g.most); err != nil {
			return 0, err
		} else if outOf == 0 {
			return 0, errors.New("is out of 0")
		}
		text = m[1]
	}
	limit := g.most
	if outOf != 0 {
		limit = outOf
	}
	n, err := parseNumber(text, limit)
	if err != nil {
		return 0, err
	}
	if outOf != 0 && outOf != g.most {
		n = g.least + n/outOf*(g.most-g.least)
	}
	if n < 0 && g.least >= 0 { // To Moodle -1 would mean: remove the grade.
		return 0, errors.New("is below 0")
	}
	return math.Round(n*1e5) / 1e5, nil
}

func tidy(text string) string { return strings.Join(strings.Fields(norm.NFKC.String(text)), " ") }

// onScale takes only the scale's own words: a number that is not one of them may
// be a position, or points.
func (g grading) onScale(cell string) (float64, error) {
	for _, same := range []func(a, b string) bool{
		func(a, b string) bool { return a == b },
		strings.EqualFold,
		func(a, b string) bool { // Without accents, unless a sign may matter, as in "A-".
			return !strings.ContainsAny(a+b, "+-−–*.,/<>") && sameHeading(a, b)
		},
		func(a, b string) bool {
			m, errA := parseNumber(a, 0)
			n, errB := parseNumber(b, 0)
			return errA == nil && errB == nil && m == n
		},
	} {
		if found := indexes(g.scale, func(item string) bool { return same(tidy(item), tidy(cell)) }); len(found) == 1 {
			return float64(found[0] + 1), nil
		}
	}
	return 0, fmt.Errorf("is not on the scale: use one of %s", sheet.Quote(g.scale...))
}

var (
	plainNumber = regexp.MustCompile(`^[-+]?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]\d\d)?$`)
	// thousands may be 1.234 or 1234.
	thousands     = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	groupedNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:[ '’]\d{3})+[.,]\d+)$`)
	spacedNumber  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[ '’]\d{3}$`)
	dateLike      = regexp.MustCompile(`^\d{4}-\d\d-\d\d|^\d{1,2}-[a-z]{3}$`)
	separators    = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "’", "")
)

// parseNumber reads a decimal point or comma. Where that could also mark
// thousands, it is decimal only if the larger number would be above limit.
func parseNumber(text string, limit float64) (float64, error) {
	text = strings.Replace(text, "−", "-", 1)
	switch {
	case thousands.MatchString(text):
		whole := separators.Replace(text)
		if n, _ := strconv.ParseFloat(whole, 64); math.Abs(n) <= limit {
			return 0, fmt.Errorf("may have thousands or decimals: write %s or %s0", whole, text)
		}
	case groupedNumber.MatchString(text):
		at := strings.LastIndexAny(text, ".,")
		text = separators.Replace(text[:at]) + text[at:]
	case spacedNumber.MatchString(text):
		text = separators.Replace(text)
	case dateLike.MatchString(text):
		return 0, errors.New("is a date, which a spreadsheet may have made of a fraction: type the grade again as a number")
	case !plainNumber.MatchString(text):
		return 0, errors.New("is not a grade: write a number, 85% or 17/20, or leave the cell empty for no change")
	}
	return strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
}
