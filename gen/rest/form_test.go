package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

var unlimited = Config{MaxInputVars: -1, MaxPostBytes: -1}

func TestForm(t *testing.T) {
	type option struct {
		Name string `json:"name"`
	}
	type params struct {
		ID      int64    `json:"id"`
		Visible *bool    `json:"visible,omitzero"`
		Note    *string  `json:"note,omitzero"`
		Options []option `json:"options,omitzero"`
		Odd     *int64   `json:",omitzero" moodle:"a,b"`
	}
	for _, tt := range []struct {
		args any
		want string
	}{
		{nil, ""},
		{object{"yes": true, "no": false}, "no=0&yes=1&"},
		{object{"a": 1.7e9, "b": 0.5, "c": math.Copysign(0, -1), "d": int64(math.MaxInt64), "e": 1e-7}, "a=1700000000&b=0.5&c=0&d=9223372036854775807&e=0.0000001&"},
		{object{"a": json.Number("1e3"), "b": uint8(7), "c": float32(0.1), "d": time.Unix(5, 0), "e": []int{4}}, "a=1000&b=7&c=0.1&d=5&e[0]=4&"},
		{object{"users": []any{object{"id": int64(3), "x": object{"y": ""}}}, "gone": nil}, "users[0][id]=3&users[0][x][y]=&"},
		{params{}, "id=0&"},
		{&params{Visible: new(false), Note: new(""), Options: []option{{"n"}}, Odd: new(int64(0))}, "a,b=0&id=0&note=&options[0][name]=n&visible=0&"},
	} {
		f, err := encodeForm(Request{Function: "f", Args: tt.args}, "t", unlimited)
		if err != nil {
			t.Errorf("%v: %v", tt.args, err)
			continue
		}
		if got, _ := url.QueryUnescape(string(f.body)); got != "wsfunction=f&"+tt.want+"wstoken=t" {
			t.Errorf("%v\n got %s\nwant %s", tt.args, got, tt.want)
		}
	}
}

func groups(n int) object {
	var list []any
	for i := range n {
		list = append(list, object{"courseid": int64(4), "description": "", "name": fmt.Sprint("g", i)})
	}
	return object{"groups": list}
}

func TestListsArriveInOrder(t *testing.T) {
	want := "wsfunction=core_group_create_groups"
	for i := range 12 {
		want += fmt.Sprintf("&groups[%[1]d][courseid]=4&groups[%[1]d][description]=&groups[%[1]d][name]=g%[1]d", i)
	}
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if got, _ := url.QueryUnescape(string(body)); got != want+"&wstoken="+token || r.Header.Get("Content-Type") != "application/x-www-form-urlencoded" {
			t.Errorf("got %s as %s", got, r.Header.Get("Content-Type"))
		}
		fmt.Fprint(w, "[]")
	})
	if _, err := newClient(t, Config{URL: m.URL}).Call(t.Context(), Request{Function: "core_group_create_groups", Args: groups(12)}); err != nil {
		t.Error(err)
	}
}

func TestArgumentsThatCannotBeCarried(t *testing.T) {
	type required struct {
		IDs []int64 `json:"ids"`
	}
	type hollow struct {
		Data struct {
			Text *string `json:"text,omitzero"`
		} `json:"data"`
	}
	for field, args := range map[string]any{
		"options[ids]":        object{"options": object{"ids": []any{}}},
		"ids[1]":              object{"ids": []any{int64(1), nil}},
		"users[0]":            object{"users": []any{object{}}},
		"ids":                 required{},
		"data":                hollow{},
		"a[0][ids]":           object{"a": []required{{}}},
		"grade":               object{"grade": math.NaN()},
		"a[b]":                object{"a": object{"b": []byte("x")}},
		"wsfunction":          object{"wsfunction": "core_course_delete_courses"},
		"wstoken":             object{"wstoken": "x"},
		"moodlewssettinglang": object{"moodlewssettinglang": "x"},
		"a.b":                 object{"a.b": "x"},
		"a[0]":                object{"a[0]": "x"},
		"a[b][c]":             object{"a": object{"b][c": "x"}},
		"a[]":                 object{"a": object{"": "x"}},
	} {
		_, err := encodeForm(Request{Function: "f", Args: args}, "t", unlimited)
		if bad, ok := errors.AsType[*ArgumentError](err); !ok || bad.Field != field {
			t.Errorf("error = %v, want one about %q", err, field)
		}
	}
}

func nested(depth int) object {
	var v any = "x"
	for range depth {
		v = object{"a": v}
	}
	return object{"a": v}
}

func TestLimitsRefuseBeforeSending(t *testing.T) {
	cycle := object{}
	cycle["a"] = cycle
	bytesOf := func(n int) object { return object{"a": strings.Repeat("x", n-len("wsfunction=f&a=&wstoken="+token))} }
	for _, tt := range []struct {
		args  object
		limit string
	}{
		{groups(16), ""}, // 48 fields, the function and the token.
		{groups(30), "max_input_vars"},
		{object{"a": groups(16), "b": "x"}, "max_input_vars"},
		{bytesOf(4000), ""},
		{bytesOf(4001), "post_max_size"},
		{object{"a": strings.Repeat("é", 1000)}, "post_max_size"},
		{nested(64), ""},
		{nested(65), "max_input_nesting_level"},
		{cycle, "max_input_nesting_level"},
	} {
		m := newMock(t, answering(200, "null"))
		_, err := newClient(t, Config{URL: m.URL, MaxInputVars: 50, MaxPostBytes: 4000}).Call(t.Context(), Request{Function: "f", Args: tt.args, Write: true})
		if tt.limit == "" {
			if err != nil {
				t.Errorf("at a limit: %v", err)
			}
			continue
		}
		wantError(t, err, tt.limit)
		if over, ok := errors.AsType[*LimitError](err); !ok || over.Limit != tt.limit || m.calls.Load() != 0 || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("%s: error %v after %d requests", tt.limit, err, m.calls.Load())
		}
	}
}

func TestTruncationIsNotBlamedOnTheToken(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		code := "invalidtoken"
		if string(body) == "wstoken="+token {
			code = "invalidparameter"
		}
		fmt.Fprintf(w, `{"exception":"x","errorcode":%q,"message":"m"}`, code)
	})
	c, req := newClient(t, Config{URL: m.URL}), Request{Function: "f", Args: groups(400), Write: true}
	_, err := c.Call(t.Context(), req)
	wantError(t, err, "max_input_vars", "nothing ran")
	_, err = c.WithToken("unknown").Call(t.Context(), req)
	wantError(t, err, "invalidtoken")
}

func FuzzFormKeepsText(f *testing.F) {
	f.Add("name", "a&wsfunction=b c+d%\x00\xff;é")
	f.Add("a&b=c", "")
	f.Fuzz(func(t *testing.T, name, value string) {
		form, err := encodeForm(Request{Function: "f", Args: object{"a": object{name: value}}}, "t", unlimited)
		if err != nil {
			return
		}
		got, err := url.ParseQuery(string(form.body))
		if err != nil || len(got) != 3 || got.Get("a["+name+"]") != value {
			t.Errorf("%s parses as %v, %v", form.body, got, err)
		}
	})
}

func BenchmarkForm(b *testing.B) {
	req := Request{Function: "core_group_create_groups", Args: groups(12)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := encodeForm(req, token, unlimited); err != nil {
			b.Fatal(err)
		}
	}
}
