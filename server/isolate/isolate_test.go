package isolate

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

var kept [][]byte

var testJob = Register("test", func(input []byte) ([]byte, error) {
	switch string(input) {
	case "environment":
		return []byte(strings.Join(os.Environ(), "\n")), nil
	case "fail":
		return nil, errors.New("no such page")
	case "panic":
		panic("broken file")
	case "sleep":
		time.Sleep(time.Hour)
	case "grow":
		for {
			kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "garbage":
		for range 200 {
			kept = [][]byte{bytes.Repeat([]byte{1}, 1<<20)}
		}
	case "print":
		for {
			_, _ = os.Stdout.Write(make([]byte, 1<<16))
		}
	}
	return bytes.ToUpper(input), nil
})

var small = Limits{Time: time.Minute, Memory: 64 << 20, Output: 1 << 20}

func TestRun(t *testing.T) {
	t.Setenv("BEDEL_SECRET", "hunter2")
	large := strings.Repeat("a", 1<<20)
	for input, want := range map[string]string{"abc": "ABC", "environment": "", "garbage": "GARBAGE", large: strings.ToUpper(large)} {
		if got, err := testJob.Run(t.Context(), []byte(input), small); err != nil || string(got) != want {
			t.Errorf("%.20s: got %.50q, %v", input, got, err)
		}
	}
}

func TestFailures(t *testing.T) {
	for input, want := range map[string]string{
		"fail":  "no such page",
		"panic": "the test process failed (exit status 2) panic: broken file",
		"grow":  "it ran past the memory limit of 64 MiB",
		"print": "its output is past the limit of 1 MiB",
	} {
		if _, err := testJob.Run(t.Context(), []byte(input), small); err == nil || err.Error() != want {
			t.Errorf("%s: error %v, want %s", input, err, want)
		}
	}
	if _, err := testJob.Run(t.Context(), []byte("sleep"), Limits{Time: 50 * time.Millisecond}); !errors.Is(err, ErrTime) {
		t.Errorf("sleep: error %v", err)
	}
}

func TestCancellingEndsTheChild(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := testJob.Run(ctx, []byte("sleep"), small); !errors.Is(err, context.DeadlineExceeded) || len(testJob.slots) != 0 {
		t.Errorf("error %v, with %d slots held", err, len(testJob.slots))
	}
}

func TestABusyJobMakesCallersWait(t *testing.T) {
	busy := &Job{name: "test", slots: make(chan struct{}, 1)}
	busy.slots <- struct{}{}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := busy.Run(ctx, nil, small); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while busy: error %v", err)
	}
	<-busy.slots
	if _, err := busy.Run(t.Context(), nil, small); err != nil {
		t.Errorf("when free: error %v", err)
	}
}
