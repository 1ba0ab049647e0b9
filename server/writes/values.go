package writes

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/redact"
)

const (
	none = "none"
	// shownRunes is how much of a text a row shows.
	shownRunes = 80
)

func cell(field string, value gateway.Value) gateway.Cell {
	return gateway.Cell{Field: field, Value: value}
}

func derived(field string, value gateway.Value) gateway.Cell {
	return gateway.Cell{Field: field, Value: value, Mode: gateway.Derived}
}

func fact(field string, value gateway.Value) gateway.Cell {
	return gateway.Cell{Field: field, Value: value, Mode: gateway.Context}
}

func permanent(field string, value gateway.Value) gateway.Cell {
	return gateway.Cell{Field: field, Value: value, Mode: gateway.Permanent}
}

func word(s string) gateway.Value { return gateway.Value{Stored: s, Shown: cmp.Or(s, none)} }

func text(s string) gateway.Value {
	shown := []rune(strings.Join(strings.Fields(redact.Text(s)), " "))
	switch {
	case s == "":
		return word("")
	case len(shown) > shownRunes:
		return gateway.Value{Stored: s, Long: true, Shown: `"` + string(shown[:shownRunes]) + `…" (` + strconv.Itoa(len([]rune(s))) + " characters)"}
	}
	return gateway.Value{Stored: s, Shown: `"` + string(shown) + `"`}
}

// richText is text that is stored with one of Moodle's formats.
func richText(s string, format int64) gateway.Value {
	value := text(s)
	value.Extra = format
	return value
}

func integer(n int64) gateway.Value { return word(strconv.FormatInt(n, 10)) }

// labelled is a number that people know by a name.
func labelled(n int64, label string) gateway.Value {
	return gateway.Value{Stored: integer(n).Stored, Shown: label}
}

// decimal has the five places that Moodle keeps.
func decimal(n float64) gateway.Value {
	return word(strconv.FormatFloat(math.Round(n*1e5)/1e5+0, 'f', -1, 64))
}

func flag(on bool) gateway.Value {
	if on {
		return labelled(1, "yes")
	}
	return labelled(0, "no")
}

func date(c *gateway.Call, timestamp int64) gateway.Value {
	if timestamp == 0 {
		return labelled(0, none)
	}
	t := time.Unix(timestamp, 0).In(c.Session.Location())
	if t.Second() != 0 {
		return labelled(timestamp, t.Format("Mon 2006-01-02 15:04:05"))
	}
	return labelled(timestamp, t.Format("Mon 2006-01-02 15:04"))
}

// asInteger returns the number in a value that was made from one.
func asInteger(v gateway.Value) int64 {
	n, _ := strconv.ParseInt(v.Stored, 10, 64)
	return n
}
