package store

import (
	"strings"
	"unicode/utf8"
)

// firstStandIn begins 256 characters for private use, one for each byte.
const firstStandIn = 0x10FE00

func isStandIn(r rune) bool { return r&^0xFF == firstStandIn }

// escape makes any string one that database servers store and compare as SQLite
// does. They refuse NUL and invalid UTF-8, and MySQL overlooks spaces at the end.
// The result has no more characters than s has bytes.
func escape(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, "\x00") && !mayHoldStandIn(s) && !strings.HasSuffix(s, " ") {
		return s
	}
	var out []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 || s == " " || isStandIn(r) {
			r, size = firstStandIn+rune(s[0]), 1
		}
		out, s = utf8.AppendRune(out, r), s[size:]
	}
	return string(out)
}

// mayHoldStandIn looks for the bytes with which each one starts.
func mayHoldStandIn(s string) bool { return strings.Contains(s, "\xf4\x8f") }

func unescape(s string) string {
	if !mayHoldStandIn(s) {
		return s
	}
	var out []byte
	for _, r := range s {
		if isStandIn(r) {
			out = append(out, byte(r&0xFF))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}
