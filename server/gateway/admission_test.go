package gateway

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bedel-mcp/bedel/server/settings"
)

func TestRateCountsItemsAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(settings.Default().Limits)
		for range 3 {
			u, err := a.admit("a", 200)
			if err != nil {
				t.Fatal(err)
			}
			a.leave(u)
		}
		_, err := a.admit("a", 50)
		busy, ok := errors.AsType[*BusyError](err)
		if !ok || busy.RetryAfter != 5*time.Second {
			t.Fatalf("the 601st call gave %v", err)
		}
		if _, err := a.admit("b", 1); err != nil {
			t.Errorf("another key was refused: %v", err)
		}
		time.Sleep(busy.RetryAfter)
		if _, err := a.admit("a", 50); err != nil {
			t.Errorf("refused after the promised wait: %v", err)
		}
	})
}

func TestOpenCallsAreBounded(t *testing.T) {
	a := newAdmission(settings.Default().Limits)
	admitted := map[string]int{}
	for _, key := range []string{"a", "b", "c", "d", "e", "f", "g", "h", "i"} {
		for range 100 {
			if _, err := a.admit(key, 1); err == nil {
				admitted[key]++
			}
		}
	}
	if admitted["a"] != 64 || admitted["h"] != 64 || admitted["i"] != 0 {
		t.Errorf("admitted %v", admitted)
	}
}

func TestGreedyKeyDoesNotDelayAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(settings.Default().Limits)
		greedy, _ := a.admit("greedy", 1)
		polite, _ := a.admit("polite", 1)
		var group sync.WaitGroup
		for range 100 {
			group.Go(func() {
				if a.acquire(t.Context(), greedy) == nil {
					time.Sleep(15 * time.Second)
					a.release(greedy)
				}
			})
		}
		synctest.Wait()
		start := time.Now()
		if err := a.acquire(t.Context(), polite); err != nil || time.Since(start) != 0 {
			t.Errorf("waited %v: %v", time.Since(start), err)
		}
		a.release(polite)
		group.Wait()
	})
}

func TestBusyKeysTakeTurnsWithALightOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(settings.Default().Limits)
		call := func(key string) {
			u, _ := a.admit(key, 1)
			if a.acquire(t.Context(), u) == nil {
				time.Sleep(time.Second)
				a.release(u)
			}
		}
		var group sync.WaitGroup
		for i := range 480 {
			group.Go(func() { call(string(rune('a' + i%16))) })
		}
		synctest.Wait()
		for range 5 {
			start := time.Now()
			call("light")
			if took := time.Since(start); took > 4*time.Second {
				t.Errorf("with 16 keys on 8 slots, a call of one second took %v", took)
			}
		}
		group.Wait()
	})
}

func TestSlotsAreNeverExceededOrLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(settings.Default().Limits)
		random := rand.New(rand.NewPCG(1, 2))
		var mu sync.Mutex
		var sending, peak int
		var group sync.WaitGroup
		for range 300 {
			u, _ := a.admit(string(rune('a'+random.IntN(20))), 1)
			patience, work := time.Duration(random.IntN(50))*time.Second, time.Duration(random.IntN(5))*time.Second
			group.Go(func() {
				defer a.leave(u)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				if a.acquire(ctx, u) != nil {
					return
				}
				defer a.release(u)
				mu.Lock()
				sending++
				peak = max(peak, sending)
				mu.Unlock()
				time.Sleep(work)
				mu.Lock()
				sending--
				mu.Unlock()
			})
		}
		group.Wait()
		time.Sleep(time.Minute)
		a.forgetIdle()
		if peak != 8 || a.sending != 0 || len(a.queue) != 0 || len(a.keys) != 0 {
			t.Errorf("peak %d; left: %d sending, %d waiting, %d keys", peak, a.sending, len(a.queue), len(a.keys))
		}
	})
}
