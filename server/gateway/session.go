package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/site"
)

// Session is a key that passed its checks. It serves one request: open a new
// one for the next, so that every change to the key or its user is noticed.
type Session struct {
	Key keys.Key
	// Token is the state of the key's Moodle token and of its user.
	Token moodledb.Token
	Reach *policy.Reach
	// Actor names, for the audit, who is using the key. It may be empty.
	Actor string
	// ReadOnly refuses writes whatever the key allows.
	ReadOnly bool

	gateway *Gateway
	client  *rest.Client
	// prepaid is what [Session.Preview] has just counted against the key's rate.
	prepaid int
}

// openTime bounds the checks of a key, which come before any limit on open calls:
// requests must not pile up behind a database that has stopped answering.
const openTime = 10 * time.Second

// Open checks a presented key for a caller at that address. If the key does
// not work the error is a [keys.Refusal].
func (g *Gateway) Open(ctx context.Context, bearer string, caller netip.Addr) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, openTime)
	defer cancel()
	key, err := g.config.Keys.Authenticate(ctx, bearer)
	if err != nil {
		return nil, err
	}
	return g.open(ctx, key, caller)
}

// OpenKey is [Gateway.Open] for a caller whose right to the key with that id
// was established in another way.
func (g *Gateway) OpenKey(ctx context.Context, id string, caller netip.Addr) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, openTime)
	defer cancel()
	key, err := g.config.Keys.Working(ctx, id)
	if err != nil {
		return nil, err
	}
	return g.open(ctx, key, caller)
}

func (g *Gateway) open(ctx context.Context, key keys.Key, caller netip.Addr) (*Session, error) {
	secret, err := g.config.Keys.MoodleToken(key)
	if err != nil {
		return nil, err
	}
	token, err := g.config.Site.DB.Token(ctx, secret)
	if errors.Is(err, moodledb.ErrNotFound) {
		return nil, keys.Refusal("Moodle no longer has the token behind this key; it drops tokens when a password changes, for one. Ask the administrator to rotate the key or make a new one")
	} else if err != nil {
		return nil, fmt.Errorf("checking the key's token in Moodle's database: %w", err)
	}
	if err := token.Check(time.Now(), caller); err != nil {
		return nil, keys.Refusal(err.Error())
	}
	reach, err := g.Policy.Reach(ctx, token.ServiceID, key.Limits)
	if err != nil {
		return nil, err
	}
	return &Session{Key: key, Token: token, Reach: reach, gateway: g, client: g.config.Site.REST.WithToken(secret)}, nil
}

// Site is the Moodle that the session calls.
func (s *Session) Site() *site.Site { return s.gateway.config.Site }

// Location is the time zone of the key's user.
func (s *Session) Location() *time.Location { return s.Site().Status().UserLocation(s.Token.Timezone) }

// Find searches the tools in the key's reach, best match first.
func (s *Session) Find(query string, limit int) ([]catalog.Entry, error) {
	if err := s.count(); err != nil {
		return nil, err
	}
	return s.Reach.Inventory.Index().Find(query, limit, s.Reach.Has), nil
}

// Describe returns a tool in the key's reach.
func (s *Session) Describe(name string) (catalog.Entry, error) {
	if err := s.count(); err != nil {
		return catalog.Entry{}, err
	}
	return s.Reach.Lookup(toolName(name))
}

// admit lets in a call that counts as n.
func (s *Session) admit(n int) (*usage, error) {
	return s.gateway.admission.admit(s.Key.Allowance(), n)
}

// admitRequest counts a preview and the run that follows it as one request.
func (s *Session) admitRequest(req *Request) (*usage, error) {
	n := max(len(req.Each), 1)
	if !req.dry && s.prepaid >= n {
		n, s.prepaid = 0, 0
	}
	u, err := s.admit(n)
	if err == nil && req.dry {
		s.prepaid = n
	}
	return u, err
}

// count charges the key for a call that does not involve Moodle.
func (s *Session) count() error {
	u, err := s.admit(1)
	if err == nil {
		s.gateway.admission.leave(u)
	}
	return err
}

func toolName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
