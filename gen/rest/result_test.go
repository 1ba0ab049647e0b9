package rest

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type meta struct {
	Note  string `json:"note"`
	Unset Unset  `json:"-"`
}

type result struct {
	Done  bool     `json:"done"`
	Extra string   `json:"extra"`
	Count int64    `json:"count"`
	Grade *float64 `json:"grade"`
	Meta  meta     `json:"meta"`
	IDs   []int64  `json:"ids"`
	Unset Unset    `json:"-"`
}

func TestDecodingIsLenientAndKeepsNull(t *testing.T) {
	for reply, want := range map[string]string{
		`{"done":1,"extra":false,"count":null,"meta":[]}`:      `{"done":true,"extra":"","count":null,"meta":{}}`,
		`{"done":"0","extra":1.50,"count":"7","grade":"8.25"}`: `{"done":false,"extra":"1.50","count":7,"grade":8.25}`,
		`{"extra":true,"count":3.0,"grade":0,"ids":{}}`:        `{"extra":"1","count":3,"grade":0,"ids":[]}`,
		`{"count":9007199254740993,"grade":null,"ids":null}`:   `{"count":9007199254740993,"grade":null,"ids":null}`,
		`{"count":0,"added":"by an upgrade"}`:                  `{"count":0}`,
		`[]`:                                                   `{}`,
	} {
		var v result
		if err := Unmarshal([]byte(reply), &v); err != nil {
			t.Errorf("%s: %v", reply, err)
		} else if got, err := Marshal(v); err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", reply, got, err, want)
		}
	}
}

func TestUnset(t *testing.T) {
	v := result{Extra: "left over"}
	if err := Unmarshal([]byte(`{"done":false,"count":null,"meta":{"note":""}}`), &v); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(result{Unset: Unset{Null: []string{"count"}, Absent: []string{"extra", "grade", "ids"}}}, v); diff != "" {
		t.Error(diff)
	}
	if !v.Unset.Has("count") || !v.Unset.Has("extra") || v.Unset.Has("done") {
		t.Errorf("Has is wrong for %+v", v.Unset)
	}
	v.Count = 2
	if got, _ := Marshal(v); string(got) != `{"done":false,"count":2,"meta":{"note":""}}` {
		t.Errorf("after an edit: %s", got)
	}
}

func TestValuesThatWouldLoseMeaning(t *testing.T) {
	for reply, want := range map[string]string{
		`{"count":1.5}`:        "result.count is a value that does not fit int64",
		`{"count":1e30}`:       "result.count",
		`{"grade":"NaN"}`:      "result.grade",
		`{"grade":false}`:      "result.grade",
		`{"done":"maybe"}`:     "result.done",
		`{"ids":[1,"x"]}`:      "result.ids[1]",
		`{"meta":{"note":[]}}`: "result.meta.note is a list",
		`[1]`:                  "result is a list",
		`{} {}`:                "more follows",
	} {
		c := CallerFunc(func(context.Context, Request) (Reply, error) { return Reply{JSON: []byte(reply)}, nil })
		err := Invoke(t.Context(), c, Request{Function: "f", Write: true}, new(result))
		wantError(t, err, want)
		if !errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("%s: %v does not say that the write may have run", reply, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(`{"done":1,"extra":false,"count":null,"meta":[],"ids":["1"],"grade":1e2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second result
		if Unmarshal(data, &first) != nil {
			return
		}
		again, err := Marshal(first)
		if err := errors.Join(err, Unmarshal(again, &second)); err != nil {
			t.Fatal(err)
		}
		if last, _ := Marshal(second); string(last) != string(again) {
			t.Errorf("%s became %s", again, last)
		}
	})
}
