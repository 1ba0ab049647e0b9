package catalog

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The conversions below accept each spelling of a value that has one meaning.
// Arguments and replies share them.

var (
	decimalText = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$`)
	wholeText   = regexp.MustCompile(`^([+-]?[0-9]+)\.0*$`)
)

func asInt(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case int:
		return int64(v), true
	case float64:
		// From 2^53 on, a float may already have been rounded to a neighbour.
		return int64(v), v == math.Trunc(v) && math.Abs(v) < 1<<53
	case string:
		v = strings.TrimSpace(v)
		// In much of the world "1.000" is a thousand.
		if m := wholeText.FindStringSubmatch(v); m != nil && !strings.HasSuffix(v, ".000") {
			v = m[1]
		}
		i, err := strconv.ParseInt(v, 10, 64)
		return i, err == nil
	}
	return 0, false
}

func asFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, !math.IsNaN(v) && !math.IsInf(v, 0)
	case string:
		v = strings.TrimSpace(v)
		f, err := strconv.ParseFloat(v, 64)
		return f, err == nil && decimalText.MatchString(v)
	}
	i, ok := asInt(v)
	return float64(i), ok
}

func asBool(v any) (value, ok bool) {
	switch v := v.(type) {
	case bool:
		return v, true
	case string:
		switch strings.ToLower(strings.TrimSpace(v)) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
	}
	f, ok := asFloat(v)
	return f == 1, ok && (f == 0 || f == 1)
}

// asFlag reads a boolean as the 1 or 0 that many integer fields hold.
func asFlag(v any) (int64, bool) {
	b, ok := asBool(v)
	if b {
		return 1, ok
	}
	return 0, ok
}

func asText(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case float64:
		_, finite := asFloat(v)
		return strconv.FormatFloat(v, 'f', -1, 64), finite
	}
	i, ok := asInt(v)
	return strconv.FormatInt(i, 10), ok
}

// asObject also accepts the empty list, which is how PHP writes an empty object.
func asObject(v any) (map[string]any, bool) {
	switch v := unwrapJSON(v).(type) {
	case map[string]any:
		return v, true
	case []any:
		return map[string]any{}, len(v) == 0
	}
	return nil, false
}

// unwrapJSON returns the list or object that v spells out as JSON text, or else v.
func unwrapJSON(v any) any {
	text, ok := v.(string)
	if text = strings.TrimSpace(text); !ok || text == "" || text[0] != '[' && text[0] != '{' {
		return v
	}
	if inner, err := parseJSON([]byte(text)); err == nil {
		return inner
	}
	return v
}
