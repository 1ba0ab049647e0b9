package shape

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Dates returns args with the dates in its timestamp arguments replaced by Unix
// time. A time without an offset is in loc. A bare date is the last second of
// that day for a deadline or the end of a range, and otherwise the first.
// Whatever else is wrong with args is left for [catalog.Function.Check].
func Dates(f *catalog.Function, args map[string]any, loc *time.Location) (map[string]any, error) {
	d := dater{function: f.Name, loc: newClock(loc).loc}
	out, _, err := d.convert(f.Params, "", args)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "."))
	}
	return out.(map[string]any), nil
}

type dater struct {
	function string
	loc      *time.Location
}

// convert copies only the containers in which it changes something. It follows
// the same loose spellings as Check: a lone item for a list, a container as JSON
// text, names in any letter case. Its errors start with the path below value.
func (d dater) convert(n *catalog.Node, name string, value any) (out any, changed bool, err error) {
	if n == nil {
		return value, false, nil
	}
	switch v := value.(type) {
	case map[string]any:
		return d.object(element(n), name, v)
	case []any:
		return d.list(n.Item, name, v)
	case string:
		if text := strings.TrimSpace(v); n.Kind != catalog.Value && (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) {
			parsed, err := catalog.ParseArguments([]byte(`{"value":` + text + `}`))
			if err == nil && len(parsed) == 1 {
				return d.convert(n, name, parsed["value"])
			}
		}
	}
	if !isTimestamp(d.function, name, element(n)) {
		return value, false, nil
	}
	return d.timestamp(name, value)
}

func (d dater) list(item *catalog.Node, name string, list []any) ([]any, bool, error) {
	out, changed := list, false
	for i, value := range list {
		value, ok, err := d.convert(item, name, value)
		if err != nil {
			return nil, false, fmt.Errorf("[%d]%w", i, err)
		}
		if ok {
			if !changed {
				out, changed = slices.Clone(list), true
			}
			out[i] = value
		}
	}
	return out, changed, nil
}

func (d dater) object(n *catalog.Node, name string, object map[string]any) (map[string]any, bool, error) {
	out, changed := object, false
	pairs := optionLists[name] && n.Field("name") != nil && n.Field("value") != nil
	for _, key := range slices.Sorted(maps.Keys(object)) {
		// An option is {"name": "duedate", "value": ...}, or just {"duedate": ...}.
		option := key
		if key == "value" {
			option, _ = object["name"].(string)
		}
		var value any
		var ok bool
		var err error
		if pairs && isDateName(option) {
			value, ok, err = d.timestamp(option, object[key])
			value = fmt.Sprint(value)
		} else if c := n.Match(key); c != nil {
			value, ok, err = d.convert(c, c.Name, object[key])
		}
		if err != nil {
			return nil, false, fmt.Errorf(".%s%w", key, err)
		}
		if ok {
			if !changed {
				out, changed = maps.Clone(object), true
			}
			out[key] = value
		}
	}
	return out, changed, nil
}

// firstMilliseconds is the year 5138 in seconds, and 1973 in milliseconds.
const firstMilliseconds = 100_000_000_000

// timestamp reads one value of the timestamp argument name.
func (d dater) timestamp(name string, value any) (out any, changed bool, err error) {
	var number float64
	switch v := value.(type) {
	case int64:
		number = float64(v)
	case float64:
		number = v
	case string:
		if number, err = strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil {
			break
		}
		t, err := parseDate(v, d.loc, endsDay(name))
		if err != nil {
			start, _ := cut(v, 60)
			return nil, false, fmt.Errorf(": %q %w", start, err)
		}
		return t.Unix(), true, nil
	}
	if number >= firstMilliseconds {
		return nil, false, fmt.Errorf(": %.0f looks like milliseconds, and Moodle counts seconds: %s", number, writeISO)
	}
	if number >= 1970 && number <= 2100 {
		return nil, false, fmt.Errorf(": %.0f as a Unix time is in 1970, and as a year it lacks a day: %s", number, writeISO)
	}
	if number >= 19700101 && number <= 21001231 {
		if t, err := time.Parse("20060102", strconv.Itoa(int(number))); err == nil {
			return nil, false, fmt.Errorf(": %.0f could be a date, or a Unix time in 1970: write %s", number, t.Format(time.DateOnly))
		}
	}
	return value, false, nil
}
