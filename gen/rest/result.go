package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Unset lists, by Moodle's names, the fields of a result that have no value and
// so hold Go's zero. Moodle declares nearly every value nullable; this keeps the
// fields plain without losing the difference.
type Unset struct {
	// Null fields arrived as null, and Absent ones did not arrive.
	Null, Absent []string
}

// Has reports whether the field with that Moodle name was null or absent.
func (u Unset) Has(name string) bool {
	return slices.Contains(u.Null, name) || slices.Contains(u.Absent, name)
}

// Unmarshal decodes a result into the value that v points to. It accepts what
// Moodle really sends: [] for an empty object, 0 and 1 for booleans, numbers as
// text, and any scalar for text, where true is "1" and false is "" as in PHP.
// A value that would lose meaning, such as 1.5 for an integer, is an error.
func Unmarshal(data []byte, v any) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into %T: a pointer is needed", v)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var value any
	if err := dec.Decode(&value); err != nil {
		return err
	}
	if len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return errors.New("more follows the JSON value")
	}
	if err := assign(target.Elem(), value); err != nil {
		return fmt.Errorf("result%w", err)
	}
	return nil
}

// assign stores decoded JSON in dst. Its error starts with the path below dst.
func assign(dst reflect.Value, src any) error {
	if src == nil {
		dst.SetZero()
		return nil
	}
	list, isList := src.([]any)
	object, isObject := src.(map[string]any)
	switch kind := dst.Kind(); {
	case kind == reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		return assign(dst.Elem(), src)
	case kind == reflect.Interface && dst.NumMethod() == 0:
		dst.Set(reflect.ValueOf(src))
		return nil
	case kind == reflect.Struct && (isObject || isList && len(list) == 0):
		return assignStruct(dst, object)
	case kind == reflect.Slice && (isList || isObject && len(object) == 0):
		dst.Set(reflect.MakeSlice(dst.Type(), len(list), len(list)))
		for i, item := range list {
			if err := assign(dst.Index(i), item); err != nil {
				return fmt.Errorf("[%d]%w", i, err)
			}
		}
		return nil
	case !isList && !isObject && assignScalar(dst, src):
		return nil
	}
	// The value itself stays out of the error, as it may be private.
	got := "a value"
	if isList {
		got = "a list"
	} else if isObject {
		got = "an object"
	}
	return fmt.Errorf(" is %s that does not fit %s", got, dst.Type())
}

func assignStruct(dst reflect.Value, src map[string]any) error {
	l := layoutOf(dst.Type())
	dst.SetZero()
	var unset Unset
	for _, f := range l.fields {
		value, present := src[f.name]
		switch {
		case !present:
			unset.Absent = append(unset.Absent, f.name)
		case value == nil:
			unset.Null = append(unset.Null, f.name)
		default:
			if err := assign(dst.FieldByIndex(f.index), value); err != nil {
				return fmt.Errorf(".%s%w", f.name, err)
			}
		}
	}
	if l.unset != nil {
		*dst.FieldByIndex(l.unset).Addr().Interface().(*Unset) = unset
	}
	return nil
}

func assignScalar(dst reflect.Value, src any) bool {
	var text string
	switch src := src.(type) {
	case string:
		text = src
	case json.Number:
		text = string(src)
	case bool:
		if src {
			text = "1"
		} else if dst.CanInt() {
			text = "0"
		}
	}
	switch {
	case dst.Kind() == reflect.String:
		dst.SetString(text)
		return true
	case dst.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		dst.SetBool(b)
		return err == nil || text == ""
	case dst.CanInt():
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			f, err := strconv.ParseFloat(text, 64)
			if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
				return false
			}
			n = int64(f)
		}
		dst.SetInt(n)
		return dst.Int() == n
	case dst.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		dst.SetFloat(f)
		return err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	}
	return false
}

// Marshal encodes a generated type as JSON under Moodle's names. A field that
// is listed in its struct's [Unset] and still zero is null or absent again.
func Marshal(v any) ([]byte, error) { return appendJSON(nil, reflect.ValueOf(v)) }

func appendJSON(b []byte, v reflect.Value) (_ []byte, err error) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Invalid:
		return append(b, "null"...), nil
	case reflect.Struct:
		return appendStruct(b, v)
	case reflect.Slice:
		b = append(b, '[')
		for i := 0; i < v.Len() && err == nil; i++ {
			b, err = appendJSON(appendComma(b), v.Index(i))
		}
		return append(b, ']'), err
	}
	scalar, err := json.Marshal(v.Interface())
	return append(b, scalar...), err
}

func appendStruct(b []byte, v reflect.Value) (_ []byte, err error) {
	l := layoutOf(v.Type())
	var unset Unset
	if l.unset != nil {
		unset = v.FieldByIndex(l.unset).Interface().(Unset)
	}
	b = append(b, '{')
	for _, f := range l.fields {
		value := v.FieldByIndex(f.index)
		if value.IsZero() {
			if slices.Contains(unset.Null, f.name) {
				value = reflect.Value{}
			} else if f.omitZero || slices.Contains(unset.Absent, f.name) {
				continue
			}
		}
		if b, err = appendJSON(appendComma(b), reflect.ValueOf(f.name)); err != nil {
			return nil, err
		}
		if b, err = appendJSON(append(b, ':'), value); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

// appendComma separates an element from the one before it, if there is one.
func appendComma(b []byte) []byte {
	if strings.IndexByte("[{", b[len(b)-1]) >= 0 {
		return b
	}
	return append(b, ',')
}
