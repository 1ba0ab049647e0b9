package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Arguments returns a [Request]'s Args as dynamic data under Moodle's names,
// without the fields that are unset. It serves other implementations of [Caller].
func Arguments(args any) (map[string]any, error) {
	v, err := dynamic(reflect.ValueOf(args), -1)
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		return v, nil
	}
	return nil, fmt.Errorf("the arguments must be a struct or a map, not %T", args)
}

// dynamic converts a Go value to dynamic data. Bounding depth also ends a cycle.
func dynamic(v reflect.Value, depth int) (any, error) {
	if depth > maxNesting {
		return nil, errTooDeep()
	}
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return nil, nil
	}
	switch v.Type() {
	case reflect.TypeFor[time.Time]():
		if t := v.Interface().(time.Time); !t.IsZero() {
			return t.Unix(), nil
		}
		return int64(0), nil
	case reflect.TypeFor[json.Number]():
		if n, err := strconv.ParseInt(v.String(), 10, 64); err == nil {
			return n, nil
		}
		return json.Number(v.String()).Float64()
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return v.String(), nil
	case kind == reflect.Bool:
		return v.Bool(), nil
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint()), nil
	case v.CanFloat():
		// By way of text, so that float32(0.1) stays 0.1.
		return strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), 64)
	case (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return nil, nil
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem().Kind() != reflect.Uint8:
		return dynamicList(v, depth+1)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String, kind == reflect.Struct:
		return dynamicObject(v, depth+1)
	}
	return nil, &ArgumentError{Reason: fmt.Sprintf("is a %s that REST cannot carry", v.Type())}
}

func dynamicList(v reflect.Value, depth int) (any, error) {
	items := make([]any, v.Len())
	for i := range items {
		var err error
		if items[i], err = dynamic(v.Index(i), depth); err != nil {
			return nil, within(strconv.Itoa(i), err)
		}
	}
	return items, nil
}

func dynamicObject(v reflect.Value, depth int) (any, error) {
	object := map[string]any{}
	add := func(name string, field reflect.Value) error {
		value, err := dynamic(field, depth)
		if value != nil {
			object[name] = value
		}
		return within(name, err)
	}
	if v.Kind() == reflect.Map {
		for entry := v.MapRange(); entry.Next(); {
			if err := add(entry.Key().String(), entry.Value()); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	for _, f := range layoutOf(v.Type()).fields {
		field := v.FieldByIndex(f.index)
		if f.omitZero && field.IsZero() {
			continue
		}
		if err := add(f.name, field); err != nil {
			return nil, err
		}
		// Moodle passes arguments by position, so one that vanished could shift the rest.
		if kind := field.Kind(); !f.omitZero && (kind == reflect.Slice || kind == reflect.Struct) && isEmpty(object[f.name]) {
			return nil, &ArgumentError{Field: f.name, Reason: "is required, and REST cannot carry it while it is empty"}
		}
	}
	return object, nil
}

// isEmpty reports whether v is nil or an object with no value anywhere in it.
func isEmpty(v any) bool {
	object, isObject := v.(map[string]any)
	for _, field := range object {
		if !isEmpty(field) {
			return false
		}
	}
	return isObject || v == nil
}

// within puts the name of the enclosing argument in front of an [ArgumentError]'s field.
func within(parent string, err error) error {
	var bad *ArgumentError
	if err == nil || !errors.As(err, &bad) {
		return err
	}
	if head, _, _ := strings.Cut(bad.Field, "["); head != "" {
		parent += "[" + head + "]" + bad.Field[len(head):]
	}
	bad.Field = parent
	return bad
}
