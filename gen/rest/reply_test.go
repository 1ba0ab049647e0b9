package rest

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestFinalValue(t *testing.T) {
	for _, tt := range [][2]string{
		{"", "null"}, {"", "-1.5e+3"}, {"", "true"}, {"", `"a\\"`}, {"", `{"a":"\"}[\\","b":[]}`},
		{"<p>tidying {3} rows</p>", `{"warnings":[]}`},
		{`[notice] it's "odd`, `[{"a":1}]`},
		{`{"debug":1}`, `{"a":1}`},
		{"\ufeff", "12"}, {"<br>", "12"}, {"done", "null"}, {"Deleting:", "[]"},
	} {
		reply, ok := finalValue([]byte("\n"+tt[0]+tt[1]+"\n"), false)
		if !ok || string(reply.JSON) != tt[1] || reply.Stray != (tt[0] != "") {
			t.Errorf("%q: got %s, stray %t, found %t", tt, reply.JSON, reply.Stray, ok)
		}
	}
	for _, body := range []string{"", "<html></html>", "{tidy}", "Error on line 12", "rows: 312", "Value is null", `Missing "x"`, `{"a":1}<p>died</p>`, `x{"a":{"b":1}`} {
		if reply, ok := finalValue([]byte(body), false); ok {
			t.Errorf("%q gave the result %s", body, reply.JSON)
		}
	}
}

func TestNoPartOfABrokenOffReplyIsAResult(t *testing.T) {
	whole := `[{"id":1,"tags":[],"name":"a [1] {} \"q\" null","x":null,"y":true},{"id":2,"z":{"a":[1,2]}}]`
	for end := range len(whole) {
		if reply, ok := finalValue([]byte(whole[:end]), false); ok {
			t.Errorf("%s gave the result %s", whole[:end], reply.JSON)
		}
	}
}

func TestResultsThatResembleErrors(t *testing.T) {
	for _, result := range []string{
		`[]`, `{}`, `"exception"`, `{"message":"hello"}`,
		`{"success":false,"errorcode":500,"message":"m"}`,
		`{"exception":"x","errorcode":"y","message":"m","id":4}`,
		`{"exception":null,"message":"m"}`,
		`{"exception":"closed on Mondays","message":"m"}`,
		`[{"exception":"x","errorcode":"y","message":"m"}]`,
		`{"warnings":[{"warningcode":"1","message":"m"}]}`,
		`[{"warningcode":"1","message":"m","id":4}]`,
		`[{"message":"m"}]`,
	} {
		if err := refusalIn([]byte(result)); err != nil {
			t.Errorf("%s was taken for the error %v", result, err)
		}
	}
}

func FuzzFinalValue(f *testing.F) {
	f.Add([]byte(`<p>{3}</p>{"a":"\\\""}`))
	f.Add([]byte(`[{"warningcode":"1"}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		reply, ok := finalValue(body, true)
		if json.Valid(body) && (!ok || reply.Stray || !bytes.Equal(reply.JSON, bytes.TrimSpace(body))) {
			t.Errorf("valid JSON %q gave %q, %t", body, reply.JSON, ok)
		}
		if ok && !json.Valid(reply.JSON) {
			t.Errorf("%q gave the invalid %q", body, reply.JSON)
		}
		_ = refusalIn(reply.JSON) // It must not panic.
	})
}

// BenchmarkLargeReply compares finding the JSON with parsing it once.
func BenchmarkLargeReply(b *testing.B) {
	item := `{"id":12345,"fullname":"Ada Lovelace","profileimageurl":"https:\/\/lms.test\/theme\/image.php\/boost\/core\/1\/u\/f1","roles":[]}`
	body := []byte("[" + strings.Repeat(item+",", 8000) + item + "]")
	for name, validate := range map[string]bool{"read": false, "validated": true} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if reply, ok := finalValue(body, validate); !ok || refusalIn(reply.JSON) != nil {
					b.Fatal("not a result")
				}
			}
		})
	}
}
