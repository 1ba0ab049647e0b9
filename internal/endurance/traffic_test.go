package endurance

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/members"
)

// traffic is a light load of all that Bedel must not lose, and what came of it.
type traffic struct {
	*rig
	origin, marker, token string
	// sessions are panel owners', enough of them to stay under the chat's rate.
	sessions []string
	stop     func()
	// asked counts the requests that reached the model.
	asked atomic.Int64

	mu    sync.Mutex
	calls []call
	// writes has the outcome of each write, by its event's name.
	writes map[string]error
	// live and revoked are acknowledged keys. One whose revocation had no answer is in neither.
	live, revoked []client
	grants        []string
	messages      int
}

type call struct {
	write      bool
	start, end time.Time
	err        error
}

const openingBalance = 10_000 * ledger.Credit

func startTraffic(r *rig) *traffic {
	tr := &traffic{rig: r, origin: r.URL, marker: "endurance-" + cryptorand.Text()[:8], writes: map[string]error{}}
	clients := r.clients("student1", "student2", "student3", "student4")
	tr.setUpPanel(clients[0].keyID)

	ctx, cancel := context.WithCancel(r.t.Context())
	var group sync.WaitGroup
	tr.stop = func() {
		cancel()
		group.Wait()
	}
	r.t.Cleanup(tr.stop)
	every := func(pause time.Duration, work func(n int)) {
		n := 0
		group.Go(func() { repeat(ctx, pause, func() { n++; work(n) }) })
	}
	for i, c := range clients {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		every(300*time.Millisecond, func(int) {
			_ = tr.note(false, func() error { return c.read(random, r.school) }) // It is noted.
		})
		every(100*time.Millisecond, func(n int) {
			name := fmt.Sprintf("%s-%d-%d.", tr.marker, i, n)
			err := tr.note(true, func() error { return c.write(name) })
			tr.locked(func() { tr.writes[name] = err })
		})
	}
	every(300*time.Millisecond, func(int) { tr.issueKey() })
	every(200*time.Millisecond, tr.grant)
	every(time.Second, tr.chat)
	return tr
}

func (tr *traffic) locked(work func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	work()
}

func (tr *traffic) note(write bool, work func() error) error {
	start := time.Now()
	err := work()
	if errors.Is(err, errWrong) {
		tr.t.Error(err)
	}
	tr.locked(func() { tr.calls = append(tr.calls, call{write, start, time.Now(), err}) })
	return err
}

// setUpPanel makes owners, and a prepaid chat whose model is a loopback stand-in.
func (tr *traffic) setUpPanel(keyID string) {
	t := tr.t
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tr.asked.Add(1)
		w.Header().Set("Content-Type", "text/event-stream")
		for range 6 {
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"word "}}]}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(250 * time.Millisecond)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"completion_tokens":6}}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(model.Close)
	tr.inState(func(ctx context.Context, s *server.Server) {
		for i := range 7 {
			owner, err := s.Members.Add(ctx, members.RoleOwner, members.Profile{Name: "Owner", Email: fmt.Sprintf("owner%d@example.org", i), Password: cryptorand.Text()})
			check(t, err)
			session, err := s.Members.StartSession(ctx, owner.ID, 0)
			check(t, err)
			token, err := s.Members.CreateToken(ctx, owner, "Endurance", time.Hour)
			check(t, err)
			tr.sessions, tr.token = append(tr.sessions, session), token.Secret
		}
		check(t, errors.Join(
			s.Chat.SetIdentity(ctx, chat.Identity{KeyID: keyID}),
			s.Chat.SetAI(ctx, chat.AI{Enabled: true, Provider: chat.Compatible, URL: model.URL, Model: "stand-in"}, ""),
			s.Chat.Ledger.SetPlan(ctx, ledger.Plan{Prepaid: true, Rates: ledger.StartingPlan.Rates}),
			s.Chat.Ledger.Grant(ctx, "opening", openingBalance)))
	})
}

// issueKey makes a key through the administration API or, if most are live, revokes one.
func (tr *traffic) issueKey() {
	if len(tr.live) > len(tr.revoked)+1 {
		oldest := tr.live[0]
		_, err := send(http.MethodPost, tr.origin+"/api/v1/keys/"+oldest.keyID+"/revoke", bearer(tr.token), nil)
		tr.locked(func() {
			if tr.live = tr.live[1:]; err == nil {
				tr.revoked = append(tr.revoked, oldest)
			}
		})
		return
	}
	data, err := send(http.MethodPost, tr.origin+"/api/v1/keys", bearer(tr.token), strings.NewReader(`{"user":"student5"}`))
	var issued struct {
		Key    struct{ ID string }
		Secret string
	}
	if err == nil && json.Unmarshal(data, &issued) == nil {
		tr.locked(func() { tr.live = append(tr.live, client{tr.origin, issued.Secret, issued.Key.ID, "student5"}) })
	}
}

// post sends a panel form, and reports whether it was taken.
func (tr *traffic) post(owner int, path string, form url.Values) bool {
	_, err := send(http.MethodPost, tr.origin+path, http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {tr.origin},
		"Cookie": {"bedel_session=" + tr.sessions[owner%len(tr.sessions)]},
	}, strings.NewReader(form.Encode()))
	return err == nil
}

func (tr *traffic) grant(n int) {
	if id := fmt.Sprint("g", n); tr.post(0, "/organisation/credits/grant", url.Values{"id": {id}, "amount": {"1"}}) {
		tr.locked(func() { tr.grants = append(tr.grants, id) })
	}
}

func (tr *traffic) chat(n int) {
	if tr.post(n, "/chat", url.Values{"text": {"Hello"}}) {
		tr.locked(func() { tr.messages++ })
	}
}

// await returns the first read and write that began after now and that wanted accepts.
func (tr *traffic) await(t *testing.T, what string, wanted func(call) bool) (read, write call) {
	t.Helper()
	since := time.Now()
	var last call
	until(t, func() bool {
		tr.locked(func() {
			for _, c := range tr.calls {
				found := &read
				if c.write {
					found = &write
				}
				if last = c; found.start.IsZero() && c.start.After(since) && wanted(c) {
					*found = c
				}
			}
		})
		return !read.start.IsZero() && !write.start.IsZero()
	}, func() string { return fmt.Sprintf("%s (the last call gave %v)", what, last.err) })
	return read, write
}

// recovered waits until reads and writes work, and returns how long that took.
func (tr *traffic) recovered(t *testing.T) time.Duration {
	t.Helper()
	start := time.Now()
	tr.await(t, "calls to work", func(c call) bool { return c.err == nil })
	return time.Since(start).Round(100 * time.Millisecond)
}

// until waits for a condition, for longer than any recovery should take.
func until(t *testing.T, holds func() bool, what func() string) {
	t.Helper()
	for deadline := time.Now().Add(100 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what())
		}
	}
}
