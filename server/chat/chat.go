// Package chat runs the panel's conversations: a model that uses the tools an
// outside assistant gets, through the same gateway, within the organisation's
// credits, and with a member's approval for every change.
//
// A member's message starts a [Turn], which runs in the background. It is stored
// at every step, so a page, another server or a restart can pick it up.
package chat

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

// The limits.
const (
	// MaxRounds is how often the model may use tools for one message.
	MaxRounds = 8
	// MaxCalls is how many tools it may use in one round, so that a round and its
	// results always fit in MaxHistory.
	MaxCalls = 32
	// MaxOutput is the tokens that it may write for one message, over all rounds.
	MaxOutput = 4096
	// MaxHistory is the messages that it is sent. Each tool's result counts as one.
	MaxHistory = 40
	// MaxLength is the characters in a member's message.
	MaxLength = 8000
	// MaxPerMinute is the messages that a member may send in any minute.
	MaxPerMinute = 10
	// MaxFiles is the attachments of one message.
	MaxFiles = 10
)

// Config is what an [Engine] is made from.
type Config struct {
	Store   *store.Store
	Site    *site.Site
	Keys    *keys.Service
	Members *members.Service
	Gateway *gateway.Gateway
	Files   *files.Service
	Logger  *slog.Logger
}

// Engine is the chat of one server.
type Engine struct {
	Config
	Ledger *ledger.Ledger

	// life ends with [Engine.Close].
	life context.Context
	end  context.CancelCauseFunc

	mu      sync.Mutex
	server  string
	runs    map[string]*run // By turn.
	working sync.WaitGroup
}

// New returns an engine, and touches nothing: see [Engine.Start].
func New(config Config) *Engine {
	e := &Engine{Config: config, runs: map[string]*run{}}
	e.Ledger = ledger.New(config.Store, func() time.Time { return time.Now().In(config.Site.Status().Location) })
	e.life, e.end = context.WithCancelCause(context.Background())
	return e
}

// Person is a member, and the address that their request came from.
type Person struct {
	ID      string
	Address netip.Addr
}

// Start is for a server that has begun to listen at address. Whatever an earlier
// server left running there has crashed, and is settled now. Replicas may share
// a host name and an address, as containers do, so among them only leases tell.
func (e *Engine) Start(ctx context.Context, address string) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	e.mu.Lock()
	e.server = host + " " + address
	e.mu.Unlock()

	if !e.Store.Shared() {
		if _, err := e.Store.ExecContext(ctx, `UPDATE chat_runs SET lease_until = 0 WHERE server = ?`, e.server); err != nil {
			return err
		}
	}
	if err := e.settleLapsed(ctx); err != nil {
		e.Logger.ErrorContext(ctx, "could not settle the chat's unfinished messages", "error", err)
	}
	return nil
}

// Sweep settles the turns of servers that have gone, and revokes the keys that
// the chat made and no longer needs. Call it now and then.
func (e *Engine) Sweep(ctx context.Context) error {
	_, err := e.Store.ExecContext(ctx, `DELETE FROM chat_sends WHERE at < ?`, at(time.Now().Add(-time.Minute)))
	return errors.Join(err, e.settleLapsed(ctx), e.sweepKeys(ctx))
}

// Close interrupts the turns in progress and waits until they are settled.
func (e *Engine) Close() {
	e.mu.Lock()
	e.end(&Notice{Kind: Interrupted})
	e.mu.Unlock()
	e.working.Wait()
}

func at(t time.Time) store.Column { return store.Time(&t) }
