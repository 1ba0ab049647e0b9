package store

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// mark, a Unicode noncharacter, is followed by one byte in hexadecimal.
const mark = "\ufdd0"

// escape makes any string one that database servers store and compare as SQLite
// does. They refuse NUL and invalid UTF-8, and MySQL overlooks spaces at the end.
func escape(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, "\x00") && !strings.Contains(s, mark) && !strings.HasSuffix(s, " ") {
		return s
	}
	var out []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 || s == " " || strings.HasPrefix(s, mark) {
			size = 1
			out = hex.AppendEncode(append(out, mark...), []byte(s[:1]))
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return string(out)
}

func unescape(s string) string {
	if !strings.Contains(s, mark) {
		return s
	}
	var out []byte
	for {
		before, after, _ := strings.Cut(s, mark)
		out = append(out, before...)
		if len(after) < 2 {
			return string(out)
		}
		out, _ = hex.AppendDecode(out, []byte(after[:2])) // Only escape writes the mark.
		s = after[2:]
	}
}
