package fast

import (
	"database/sql"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sheet writes a gradebook's numbers as Moodle's samples show that it would.
type sheet struct {
	book *gradebook
	// columns are the items that the user may see, in the report's order.
	columns []column
	// shows holds the fields that the course's report settings leave in.
	shows map[string]bool
	// separator is the decimal one of the user's language, if a sample has it.
	separator string
	// err is a doubt about something that was written.
	err error
}

type column struct {
	*item
	// sample is Moodle's entry for one student.
	sample map[string]any
}

// cell is one student's grade for one item.
type cell struct {
	column
	*grade
	low, high float64
}

// absent is a field that Moodle leaves out.
type absent struct{}

// gradeFields are the fields that follow from the numbers.
var gradeFields = map[string]func(*sheet, cell) any{
	"graderaw":             func(_ *sheet, c cell) any { return nullable(c.value.Float64, c.value.Valid) },
	"grademin":             func(_ *sheet, c cell) any { return c.low },
	"grademax":             func(_ *sheet, c cell) any { return c.high },
	"gradeformatted":       func(s *sheet, c cell) any { return s.write(c, c.display) },
	"percentageformatted":  func(s *sheet, c cell) any { return s.write(c, asPercentage) },
	"lettergradeformatted": func(s *sheet, c cell) any { return s.write(c, asLetter) },
	"gradeishidden":        func(*sheet, cell) any { return false },
	"gradehiddenbydate":    func(*sheet, cell) any { return false },
	"gradeneedsupdate":     func(*sheet, cell) any { return false },
	"gradeislocked":        func(_ *sheet, c cell) any { return c.locked != 0 || c.sample["locked"] == true },
	"gradeisoverridden":    func(_ *sheet, c cell) any { return c.overridden != 0 },
	"gradedatesubmitted":   func(_ *sheet, c cell) any { return timestamp(c.created) },
	"gradedategraded": func(_ *sheet, c cell) any {
		switch {
		case !c.value.Valid && !c.hasFeedback:
			return nil
		case c.overridden != 0:
			return c.overridden
		}
		return timestamp(c.modified)
	},
	"weightraw": func(_ *sheet, c cell) any {
		if !c.weight.Valid {
			return absent{}
		}
		return c.weight.Float64
	},
	"status": func(_ *sheet, c cell) any {
		if c.counts() {
			return absent{}
		}
		return c.status
	},
}

func nullable[T any](value T, valid bool) any {
	if !valid {
		return nil
	}
	return value
}

func timestamp(t sql.NullInt64) any { return nullable(t.Int64, t.Valid) }

var (
	icon        = regexp.MustCompile(`<[a-zA-Z/][^<>]*>`)
	withDecimal = regexp.MustCompile(`^-?\d+([.,٫])\d+(?: |$)`)
)

// newSheet learns from Moodle's reports on some students, and doubts unless it
// can then write those same reports.
func newSheet(book *gradebook, samples []any) (*sheet, error) {
	s := &sheet{book: book, shows: map[string]bool{}}
	for i, sample := range samples {
		for _, entry := range list(object(sample)["gradeitems"]) {
			it, entry := book.item(id(entry)), object(entry)
			if it == nil {
				return nil, doubt("the gradebook changed")
			}
			if i == 0 {
				s.columns = append(s.columns, column{it, entry})
			}
			s.learn(it, entry)
		}
	}
	fields := slices.AppendSeq(slices.Clone(itemFields), maps.Keys(gradeFields))
	for _, sample := range samples {
		same := slices.EqualFunc(list(object(sample)["gradeitems"]), s.grades(userOf(sample), fields), func(moodle, ours any) bool {
			return !slices.ContainsFunc(fields, func(field string) bool { return object(moodle)[field] != object(ours)[field] })
		})
		if !same {
			return nil, doubt("a sample differs")
		}
	}
	return s, s.err
}

// learn notes an entry's fields and decimal separator, and takes its icons out.
func (s *sheet) learn(it *item, entry map[string]any) {
	for field := range entry {
		s.shows[field] = true
	}
	numbers := []any{entry["percentageformatted"], entry["weightformatted"]}
	if text, ok := entry["gradeformatted"].(string); ok {
		entry["gradeformatted"] = strings.TrimSpace(icon.ReplaceAllString(text, ""))
		if it.gradeType == gradeValue && it.display != asLetter && it.display/10 != asLetter {
			numbers = append(numbers, entry["gradeformatted"])
		}
	}
	for _, number := range numbers {
		text, _ := number.(string)
		if match := withDecimal.FindStringSubmatch(text); match != nil {
			s.separator = match[1]
		}
	}
}

// grades returns a student's gradeitems with those fields.
func (s *sheet) grades(user int64, fields []string) []any {
	entries := make([]any, len(s.columns))
	for i, col := range s.columns {
		c := cell{col, col.gradeOf(user), col.min, col.max}
		if c.ownBounds && c.value.Valid {
			c.low, c.high = c.rawMin, c.rawMax
		}
		entry := make(map[string]any, len(fields))
		for _, field := range fields {
			if write := gradeFields[field]; write == nil {
				if value, ok := col.sample[field]; ok {
					entry[field] = value
				}
			} else if s.shows[field] {
				if value := write(s, c); value != (absent{}) {
					entry[field] = value
				}
			}
		}
		entries[i] = entry
	}
	return entries
}

// The ways to display a grade. Two digits are two ways, the second in brackets.
const (
	asReal       = 1
	asPercentage = 2
	asLetter     = 3
)

func (s *sheet) write(c cell, display int) string {
	switch {
	case c.gradeType != gradeValue && c.gradeType != gradeScale:
		return ""
	case !c.value.Valid:
		return "-"
	case display > 10:
		return s.write(c, display/10) + " (" + s.write(c, display%10) + ")"
	}
	value := c.value.Float64
	if value < c.low || value > c.high {
		return s.doubt("a grade outside its range")
	}
	point := value
	if c.gradeType == gradeScale {
		if c.low != 1 || c.high != float64(len(c.scale)) {
			return s.doubt("a range that is not its scale's")
		}
		point = math.Round(value + 0.00001)
	}
	switch {
	case display == asReal && c.gradeType == gradeScale:
		return s.plain(strings.Trim(c.scale[int(point)-1], " \t\r\n"))
	case display == asReal:
		return s.number(value, c.decimals)
	case display == asPercentage && c.low == c.high:
		return ""
	case display == asPercentage:
		return s.number((point-c.low)*100/(c.high-c.low), c.decimals) + " %"
	case display == asLetter:
		return s.letter(value, c.low, c.high)
	}
	return s.doubt("an unknown display type")
}

func (s *sheet) doubt(reason string) string {
	s.err = doubt(reason)
	return ""
}

// plain returns text that Moodle's filters and escaping would leave alone.
func (s *sheet) plain(text string) string {
	if strings.ContainsAny(text, `<>&{[\`) {
		return s.doubt("a name with markup")
	}
	return text
}

func (s *sheet) letter(value, low, high float64) string {
	percent := 100.0
	if low != high {
		percent = (value - low) / (high - low) * 100
	}
	for _, l := range s.book.letters {
		// The boundary takes the same rounding errors as the grade, as in Moodle.
		if percent >= l.from/100*100 {
			return s.plain(l.name)
		}
	}
	return "-"
}

func (s *sheet) number(value float64, decimals int) string {
	if decimals > 0 && s.separator == "" {
		return s.doubt("an unknown decimal separator")
	}
	return strings.Replace(rounded(value, decimals), ".", s.separator, 1)
}

// rounded writes a number as PHP does: halves go away from zero, and are judged
// at 15 digits, so that 1.005 is a half although its float is a little less.
func rounded(value float64, decimals int) string {
	scale := math.Pow10(decimals)
	scaled, _ := strconv.ParseFloat(strconv.FormatFloat(value*scale, 'e', 14, 64), 64)
	if scaled = math.Round(scaled); scaled == 0 {
		scaled = 0 // Not -0.
	}
	return strconv.FormatFloat(scaled/scale, 'f', decimals, 64)
}
