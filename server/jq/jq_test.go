package jq

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/server/isolate"
)

// patient keeps a busy machine from failing tests that are not about time.
var patient = isolate.Limits{Time: time.Minute}

var class = map[string]any{"users": []any{
	map[string]any{"id": int64(9007199254740993), "name": "Ana <b>", "grade": 7.5},
	map[string]any{"id": int64(2), "name": "Rui", "grade": nil, "seen": "2027-01-31T17:00:00+01:00"},
}}

func TestRun(t *testing.T) {
	t.Setenv("BEDEL_SECRET", "hunter2")
	for program, want := range map[string]any{
		".":                                class,
		".users | length":                  int64(2),
		".users[].name":                    []any{"Ana <b>", "Rui"},
		".users[0].id + 0":                 int64(9007199254740993),
		".users[] | select(.grade > 9)":    []any{},
		".users[1].seen | fromdate":        int64(1801411200),
		"[env, $ENV, $ENV.BEDEL_SECRET]":   []any{map[string]any{}, map[string]any{}, nil},
		"nan":                              nil,
		"1, halt, 2":                       int64(1),
		"[.users[].grade // 0] | add / 2.": 3.75,
	} {
		got, err := Run(t.Context(), program, class, patient)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", program, err, diff)
		}
	}
}

func TestCheck(t *testing.T) {
	for program, want := range map[string]string{
		".users[":                  "syntax error at byte 7",
		"nosuch(1)":                "nosuch/1",
		"input":                    "not allowed",
		"inputs":                   "not allowed",
		`import "a" as a; .`:       "cannot load module",
		`include "a"; .`:           "cannot load module",
		strings.Repeat(".|", 9000): "the limit is",
	} {
		if err := Check(program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: error %v, want one with %q", program, err, want)
		}
	}
	if err := Check(".users | map(.id)"); err != nil {
		t.Error(err)
	}
}

func TestErrorsSayWhatTheProgramReads(t *testing.T) {
	_, err := Run(t.Context(), ".rows[]", class, patient)
	if err == nil || !strings.Contains(err.Error(), "cannot iterate over: null") || !strings.Contains(err.Error(), "the fields users") {
		t.Errorf("error = %v", err)
	}
	if _, err = Run(t.Context(), `error("x" * 100000)`, nil, patient); err == nil || len(err.Error()) > 1000 {
		t.Errorf("error = %.2000v", err)
	}
}

func TestNoProgramExhaustsTheServer(t *testing.T) {
	small := isolate.Limits{Time: time.Minute, Memory: 48 << 20, Output: 1 << 20}
	for _, tt := range []struct {
		program string
		limits  isolate.Limits
		is      error
		says    string
	}{
		{program: "until(false; .)", limits: isolate.Limits{Time: 200 * time.Millisecond}, is: isolate.ErrTime},
		{program: `"x" * 2000000000 | length`, limits: small, is: isolate.ErrMemory},
		{program: `"x" | until(false; . + .)`, limits: small, is: isolate.ErrMemory},
		{program: "null | .[500000000] = 1", limits: small, is: isolate.ErrMemory},
		{program: "def f: 1 + f; f", limits: small, is: isolate.ErrMemory},
		{program: "[range(1e12)]", limits: small, is: isolate.ErrMemory},
		{program: `"x" * 2000000`, limits: small, is: isolate.ErrOutput},
		{program: "repeat(1)", limits: patient, says: "more than 500000 values"},
		{program: "reduce range(50) as $i (0; [., .])", limits: patient, says: "more than 500000 values"},
		{program: "reduce range(5000) as $i (0; [.])", limits: patient, says: "nested more than 64"},
	} {
		_, err := Run(t.Context(), tt.program, nil, tt.limits)
		if err == nil || tt.is != nil && !errors.Is(err, tt.is) || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%s: error %v, want %v %s", tt.program, err, tt.is, tt.says)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if _, err := Run(b.Context(), ".users | length", class, patient); err != nil {
			b.Fatal(err)
		}
	}
}
