package rest

import (
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxNesting is PHP's default max_input_nesting_level. PHP drops a deeper
// argument without a word.
const maxNesting = 64

// form is the body of a request. It is written in order, because PHP builds a
// list in the order that its items arrive, whatever their indexes.
type form struct {
	body   []byte
	fields int

	name      []byte // of the value being written, not escaped
	maxFields int
	maxBytes  int64
}

func encodeForm(req Request, token string, cfg Config) (*form, error) {
	if req.Function == "" {
		return nil, errors.New("the request names no function")
	}
	if token == "" {
		return nil, errors.New("the client has no token")
	}
	args, ok := req.Args.(map[string]any)
	if !ok {
		var err error
		if args, err = Arguments(req.Args); err != nil {
			return nil, err
		}
	}
	f := &form{body: make([]byte, 0, 512), name: make([]byte, 0, 64), maxFields: cfg.MaxInputVars, maxBytes: cfg.MaxPostBytes}
	if err := f.protocolField("wsfunction", req.Function); err != nil {
		return nil, err
	}
	if err := f.object(args, 0); err != nil {
		return nil, err
	}
	// The token goes last. If PHP cuts the form short after all, Moodle refuses
	// the call instead of running part of it.
	return f, f.protocolField("wstoken", token)
}

func (f *form) protocolField(name, value string) error {
	f.name = append(f.name[:0], name...)
	err := f.field(value)
	f.name = f.name[:0]
	return err
}

func (f *form) object(fields map[string]any, depth int) error {
	parent := len(f.name)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if depth == 0 {
			f.name = append(f.name[:0], key...)
		} else {
			f.name = append(append(append(f.name[:parent], '['), key...), ']')
		}
		if reason := badName(key, depth); reason != "" {
			return f.refuse(reason)
		}
		if err := f.value(fields[key], depth); err != nil {
			return err
		}
	}
	f.name = f.name[:parent]
	return nil
}

// badName says why PHP or Moodle would take a name for another, if they would.
func badName(key string, depth int) string {
	altered := "]\x00"
	if depth == 0 {
		altered = " .[\x00"
		if key == "wstoken" || key == "wsfunction" || key == "moodlewsrestformat" || strings.HasPrefix(key, "moodlewssetting") {
			return "has a name that the REST protocol reserves"
		}
	}
	if strings.TrimSpace(key) == "" || strings.ContainsAny(key, altered) {
		return "has a name that PHP would alter, so REST cannot carry it"
	}
	return ""
}

func (f *form) list(items []any, depth int) error {
	if len(items) == 0 {
		return f.refuse("is an empty list, which REST cannot carry; leave it out only if that is meant, as Moodle often takes a missing list to mean everything")
	}
	parent := len(f.name)
	for i, item := range items {
		f.name = append(strconv.AppendInt(append(f.name[:parent], '['), int64(i), 10), ']')
		before := f.fields
		if err := f.value(item, depth); err != nil {
			return err
		}
		if f.fields == before {
			return f.refuse("is null or empty, so it would vanish from its list")
		}
	}
	f.name = f.name[:parent]
	return nil
}

func (f *form) value(v any, depth int) error {
	if depth > maxNesting {
		return errTooDeep()
	}
	switch v := v.(type) {
	case nil:
		return nil
	case string:
		return f.field(v)
	case int64:
		return f.field(strconv.FormatInt(v, 10))
	case bool:
		if v {
			return f.field("1")
		}
		return f.field("0")
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return f.refuse("is not a finite number")
		}
		// Moodle refuses an exponent or "-0" where it wants an integer. Adding zero drops that sign.
		return f.field(strconv.FormatFloat(v+0, 'f', -1, 64))
	case []any:
		return f.list(v, depth+1)
	case map[string]any:
		return f.object(v, depth+1)
	}
	plain, err := dynamic(reflect.ValueOf(v), depth)
	if err != nil {
		return within(string(f.name), err)
	}
	return f.value(plain, depth)
}

func errTooDeep() error {
	return overLimit("max_input_nesting_level", "the arguments are nested more than %d deep, past PHP's max_input_nesting_level; nothing was sent", maxNesting)
}

func (f *form) field(value string) error {
	if f.fields++; f.maxFields >= 0 && f.fields > f.maxFields {
		return overLimit("max_input_vars", "the call needs more than the %d form fields that PHP's max_input_vars allows; nothing was sent, so split it into smaller calls", f.maxFields)
	}
	if f.fields > 1 {
		f.body = append(f.body, '&')
	}
	f.body = append(appendEscaped(f.body, f.name), '=')
	// Escaping only lengthens a value, so one that is too long is not copied.
	if !f.overfull(len(value)) {
		if f.body = appendEscaped(f.body, value); !f.overfull(0) {
			return nil
		}
	}
	return overLimit("post_max_size", "the call is larger than the %d bytes that PHP's post_max_size allows; nothing was sent, so split it into smaller calls", f.maxBytes)
}

func (f *form) overfull(more int) bool {
	return f.maxBytes >= 0 && int64(len(f.body)+more) > f.maxBytes
}

func (f *form) refuse(reason string) error {
	return &ArgumentError{Field: string(f.name), Reason: reason}
}

// large reports whether PHP, set lower than the client believes, may have cut the form short.
func (f *form) large() bool { return f.fields > 1000 || len(f.body) > 1<<20 }

func (f *form) truncated() error {
	limit := "post_max_size"
	if f.fields > 1000 {
		limit = "max_input_vars"
	}
	return overLimit(limit, "PHP dropped part of a call of %d fields and %d bytes, which is past its max_input_vars or post_max_size; nothing ran, so split it into smaller calls", f.fields, len(f.body))
}

// appendEscaped is url.QueryEscape without an allocation for each name and value.
func appendEscaped[T string | []byte](dst []byte, s T) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(s) {
		switch c := s[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_', c == '.', c == '~':
			dst = append(dst, c)
		case c == ' ':
			dst = append(dst, '+')
		default:
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}
