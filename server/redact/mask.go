package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maskInLink matches the places where [Result] puts the mask in text.
var maskInLink = regexp.MustCompile(`(?:=|%3[Dd]|\d/)` + Mask + `\b`)

// HoldsMask reports whether dynamic data has a link that [Result] masked.
// Writing such text back would store the mask in place of the credential.
func HoldsMask(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.Contains(v, Mask) && maskInLink.MatchString(v)
	case []any:
		return slices.ContainsFunc(v, HoldsMask)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), HoldsMask)
	}
	return false
}
