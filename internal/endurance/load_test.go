package endurance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/process"
	"github.com/bedel-mcp/bedel/server/settings"
)

var (
	loadClients  = flag.Int("clients", 200, "concurrent clients in the load test")
	loadDuration = flag.Duration("duration", 5*time.Minute, "length of the load test")
)

// samples are measurements that goroutines add to.
type samples[T time.Duration | float64] struct {
	mu     sync.Mutex
	values []T
}

func (s *samples[T]) add(v T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, v)
}

func percentile[T time.Duration | float64](values []T, p int) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)*p/100]
}

type times = samples[time.Duration]

func describe(s *times) string {
	at := func(p int) time.Duration { return percentile(s.values, p).Round(100 * time.Microsecond) }
	return fmt.Sprintf("%d, median %s, 99th percentile %s", len(s.values), at(50), at(99))
}

var saysWhen = regexp.MustCompile(`try again in \d+ s`)

// TestLoad gives two fifths of the clients to one greedy key, one to a light key, and
// the rest to twelve ordinary keys. Each asks again as soon as it is answered, and
// ignores the advice to wait. Every setting is the default.
func TestLoad(t *testing.T) {
	r := newRig(t, t.TempDir(), "")
	var users []string
	for i := range 14 {
		users = append(users, fmt.Sprint("student", i+1))
	}
	keys := r.clients(users...)
	greedy := *loadClients * 2 / 5
	keyOf := func(client int) int {
		if client <= greedy {
			return min(client, 1)
		}
		return 2 + client%(len(keys)-2)
	}
	page := func(into *times) {
		start := time.Now()
		if _, err := send(http.MethodGet, r.site.URL+"/login/index.php", nil, nil); err != nil {
			t.Errorf("Moodle's own page: %v", err)
		}
		into.add(time.Since(start))
	}
	var quietPages, pages, refusals times
	for range 15 {
		page(&quietPages)
	}

	machineBefore := process.LoadAverage()
	ctx, stop := context.WithTimeout(t.Context(), *loadDuration)
	defer stop()
	var group sync.WaitGroup
	answers := make([]times, len(keys))
	for i := range *loadClients {
		random, key := rand.New(rand.NewPCG(1, uint64(i))), keyOf(i)
		group.Go(func() {
			repeat(ctx, 0, func() {
				start := time.Now()
				err := keys[key].read(random, r.school)
				if err == nil {
					if ctx.Err() == nil { // The queue that is left at the end is no longer contested.
						answers[key].add(time.Since(start))
					}
				} else if _, ok := errors.AsType[refusal](err); ok && key == 1 && saysWhen.MatchString(err.Error()) {
					refusals.add(time.Since(start))
					time.Sleep(250 * time.Millisecond)
				} else {
					t.Errorf("%s: %v", keys[key].user, err)
					stop()
				}
			})
		})
	}
	group.Go(func() { repeat(ctx, 500*time.Millisecond, func() { page(&pages) }) })
	var memory []float64
	repeat(ctx, *loadDuration/200, func() { memory = append(memory, r.megabytes(process.Private)) })
	group.Wait()
	if t.Failed() {
		return
	}

	var ordinary times
	least := len(answers[2].values)
	for i := range answers[2:] {
		ordinary.values = append(ordinary.values, answers[2+i].values...)
		least = min(least, len(answers[2+i].values))
	}
	quarter := len(memory) / 4
	early, late := percentile(memory[quarter:2*quarter], 50), percentile(memory[3*quarter:], 50)
	_, inFlight := r.moodle.count(0)
	t.Logf("%d clients for %s; load average %s before and %s after", *loadClients, *loadDuration, machineBefore, process.LoadAverage())
	t.Logf("answers to the light key: %s", describe(&answers[0]))
	t.Logf("answers to the greedy key: %s", describe(&answers[1]))
	t.Logf("answers to the ordinary keys: %s; the least served had %d", describe(&ordinary), least)
	t.Logf("refusals: %s", describe(&refusals))
	t.Logf("Moodle's page before: %s; during: %s; at most %d requests in flight", describe(&quietPages), describe(&pages), inFlight)
	t.Logf("private memory: %.0f MB in the second quarter, %.0f MB in the last; peak resident %.0f MB", early, late, r.megabytes(process.Peak))

	limits := settings.Default().Limits
	if late > early*1.25 {
		t.Error("memory grew by over a quarter")
	}
	if inFlight > limits.InFlight {
		t.Errorf("over %d requests were in flight to Moodle", limits.InFlight)
	}
	if taken := len(answers[1].values); taken > 2*least {
		t.Error("the greedy key got over twice the answers of an ordinary one")
	} else if taken > 3*len(answers[0].values) {
		t.Error("the light key, with one client, got under a third of the greedy key's answers")
	}
	if greedy > limits.OpenCalls/8 && len(refusals.values) == 0 {
		t.Error("the greedy key was never refused")
	}
	// Both are compared with a call that waited only for its own turn.
	light := percentile(answers[0].values, 50)
	if percentile(refusals.values, 50) > light/4 {
		t.Error("refusals were not quick")
	}
	if percentile(pages.values, 50) > 2*light {
		t.Error("Moodle's own page waited behind Bedel's calls")
	}
}
