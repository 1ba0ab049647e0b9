package gateway

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/server/settings"
	"golang.org/x/time/rate"
)

// BusyError refuses a call that may succeed later.
type BusyError struct {
	Reason     string
	RetryAfter time.Duration
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("%s: try again in %.0f s", e.Reason, math.Ceil(e.RetryAfter.Seconds()))
}

// admission holds each key to its rate, and shares the requests to Moodle.
type admission struct {
	limits settings.Limits

	mu      sync.Mutex
	keys    map[string]*usage
	open    int // Calls admitted and not yet answered.
	sending int // Requests in flight to Moodle.
	queue   []*waiter
	turns   int64 // Turns given so far.
}

type usage struct {
	rate          *rate.Limiter
	open, sending int
	lastTurn      int64
}

type waiter struct {
	usage *usage
	turn  chan struct{}
}

func newAdmission(limits settings.Limits) *admission {
	return &admission{limits: limits, keys: map[string]*usage{}}
}

// admit lets in a call that counts as n against the key's rate. The caller
// must call [admission.leave] when it is answered.
func (a *admission) admit(keyID string, n int) (*usage, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	u := a.keys[keyID]
	perMinute := a.limits.CallsPerMinute
	if u == nil {
		u = &usage{rate: rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)}
		a.keys[keyID] = u
	}
	switch perKey := max(a.limits.OpenCalls/8, 1); {
	case n > perMinute:
		return nil, fmt.Errorf("%d items are more than this key's limit of %d calls a minute: send fewer", n, perMinute)
	case u.open >= perKey:
		return nil, &BusyError{fmt.Sprintf("this key already has its limit of %d calls open", perKey), time.Second}
	case a.open >= a.limits.OpenCalls:
		return nil, &BusyError{fmt.Sprintf("the server has its limit of %d calls open", a.open), 5 * time.Second}
	}
	now := time.Now()
	reservation := u.rate.ReserveN(now, n)
	if wait := reservation.DelayFrom(now); wait > 0 {
		reservation.CancelAt(now)
		return nil, &BusyError{fmt.Sprintf("this key is past its limit of %d calls a minute", perMinute), wait}
	}
	u.open++
	a.open++
	return u, nil
}

func (a *admission) leave(u *usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	u.open--
	a.open--
}

// forgetIdle drops the keys about which there is nothing to remember.
func (a *admission) forgetIdle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, u := range a.keys {
		if u.open == 0 && u.rate.Tokens() >= float64(u.rate.Burst()) {
			delete(a.keys, id)
		}
	}
}

// acquire waits for a turn to send one request to Moodle. If it returns nil
// the caller must call [admission.release].
func (a *admission) acquire(ctx context.Context, u *usage) error {
	w := &waiter{u, make(chan struct{})}
	a.mu.Lock()
	a.queue = append(a.queue, w)
	a.dispatch()
	a.mu.Unlock()
	select {
	case <-w.turn:
		return nil
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.queue, w)
	if i < 0 {
		return nil // The turn came at the same moment.
	}
	a.queue = slices.Delete(a.queue, i, i+1)
	return &BusyError{"the call was not sent, because Moodle stayed busy with others", 10 * time.Second}
}

func (a *admission) release(u *usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	u.sending--
	a.sending--
	a.dispatch()
}

// dispatch gives each free slot to the key with the fewest requests in flight,
// and among those to the one whose last turn is longest ago, so that queueing
// more calls earns a key nothing. No key gets more than three quarters of the
// slots, so that a newcomer never waits behind one key's slow calls.
func (a *admission) dispatch() {
	share := max(a.limits.InFlight*3/4, 1)
	for a.sending < a.limits.InFlight && len(a.queue) > 0 {
		next := slices.MinFunc(a.queue, func(x, y *waiter) int {
			return cmp.Or(x.usage.sending-y.usage.sending, cmp.Compare(x.usage.lastTurn, y.usage.lastTurn))
		})
		if next.usage.sending >= share {
			return
		}
		a.queue = slices.DeleteFunc(a.queue, func(w *waiter) bool { return w == next })
		a.turns++
		next.usage.lastTurn = a.turns
		next.usage.sending++
		a.sending++
		close(next.turn)
	}
}
