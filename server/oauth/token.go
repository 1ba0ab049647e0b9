package oauth

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/gin-gonic/gin"
)

type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int64  `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
}

func invalidGrant(why string) fault { return fault{"invalid_grant", strings.ReplaceAll(why, `"`, "'")} }

var (
	verifierPattern = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)
	errOtherClient  = invalidGrant("the grant belongs to another client")
)

// clientForm returns the request's form, which has a client_id.
func clientForm(c *gin.Context) (url.Values, error) {
	if c.ContentType() != gin.MIMEPOSTForm || c.Request.ParseForm() != nil {
		return nil, invalidRequest("send a form of at most 16 KiB, as application/x-www-form-urlencoded")
	}
	form := c.Request.PostForm
	// Some libraries name a public client this way too.
	if user, _, ok := c.Request.BasicAuth(); ok && !form.Has("client_id") {
		id, _ := url.QueryUnescape(user) // A malformed one is missing.
		form.Set("client_id", id)
	}
	if form.Get("client_id") == "" {
		return nil, invalidRequest("client_id is missing")
	}
	return form, checkSingle(form)
}

func (s *Server) token(ctx context.Context, c *gin.Context) (any, error) {
	form, err := clientForm(c)
	if err = cmp.Or(err, s.checkResources(form)); err != nil {
		return nil, err
	}
	// Hearing this, a client whose registration is gone registers again.
	if id := form.Get("client_id"); !namesDocument(id) {
		if _, err := s.client(ctx, id); err != nil {
			return nil, err
		}
	}
	var issued tokens
	switch form.Get("grant_type") {
	case "authorization_code":
		issued, err = s.exchange(ctx, form)
	case "refresh_token":
		issued, err = s.refresh(ctx, c, form)
	default:
		err = fault{"unsupported_grant_type", "grant_type must be authorization_code or refresh_token"}
	}
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		err = invalidGrant(refusal.Error())
	}
	return issued, err
}

// presented returns the grant and the generation of a code or a refresh token.
// An expired one is let through if it is a replay, which must end the grant.
func (s *Server) presented(ctx context.Context, form url.Values, field, audience string) (grant, int64, error) {
	if form.Get(field) == "" {
		return grant{}, 0, invalidRequest(field + " is missing")
	}
	c, expired, ok := s.verify(form.Get(field), audience)
	if !ok {
		return grant{}, 0, invalidGrant("this is not a " + field + " of this server")
	}
	g, err := s.grant(ctx, c.Subject)
	switch {
	case err != nil:
	case g.ClientID != form.Get("client_id"):
		err = errOtherClient
	case expired && c.Generation == g.Generation:
		err = errEnded
	}
	return g, c.Generation, err
}

// exchange spends a code only for whoever has the verifier, so that someone who
// has merely seen the code can neither use nor end the grant.
func (s *Server) exchange(ctx context.Context, form url.Values) (tokens, error) {
	g, _, err := s.presented(ctx, form, "code", codeAudience)
	switch verifier, uri := form.Get("code_verifier"), form.Get("redirect_uri"); {
	case err != nil:
		return tokens{}, err
	case !verifierPattern.MatchString(verifier) || secret.Digest(verifier) != g.Challenge:
		return tokens{}, invalidGrant("code_verifier does not match the code_challenge")
	case uri != "" && uri != g.RedirectURI: // OAuth 2.1 no longer requires it.
		return tokens{}, invalidGrant("redirect_uri is not the one that the code was sent to")
	}
	idle := s.idleEnd()
	if err := s.advance(ctx, g, 0, idle); err != nil {
		return tokens{}, err
	}
	key, err := s.makeKey(ctx, g)
	if err != nil {
		return tokens{}, err
	}
	return s.issue(g.ID, key, 1, idle)
}

// refresh spends a token only if the grant still works, so a refusal that
// passes, such as a suspension, leaves it good.
func (s *Server) refresh(ctx context.Context, c *gin.Context, form url.Values) (tokens, error) {
	g, generation, err := s.presented(ctx, form, "refresh_token", refreshAudience)
	if err != nil {
		return tokens{}, err
	}
	if generation != g.Generation {
		return tokens{}, s.replayed(ctx, g)
	}
	session, err := s.config.Gateway.OpenKey(ctx, g.KeyID, s.config.Caller(c))
	if err == nil && g.Person.KeyID == "" {
		_, err = s.admit(ctx, g.Person.UserID)
	}
	if err != nil {
		return tokens{}, err
	}
	idle := s.idleEnd()
	if err := s.advance(ctx, g, generation, idle); err != nil {
		return tokens{}, err
	}
	return s.issue(g.ID, session.Key, generation+1, idle)
}

func (s *Server) idleEnd() time.Time {
	return time.Now().Add(s.config.Settings.Limits.GrantIdleTime.Duration)
}

func (s *Server) issue(grantID string, key keys.Key, generation int64, idle time.Time) (tokens, error) {
	life := s.config.Settings.Limits.AccessTime.Duration
	t := tokens{Type: "Bearer", ExpiresIn: int64(life.Seconds()), Scope: scopeRead}
	if key.Write {
		t.Scope = scopeAll
	}
	var errs [2]error
	t.Access, errs[0] = s.sign(s.accessAudience(), key.ID, generation, time.Now().Add(life))
	t.Refresh, errs[1] = s.sign(refreshAudience, grantID, generation, idle)
	return t, errors.Join(errs[:]...)
}

// revoke ends the whole grant of either token. As RFC 7009 asks, a token that is
// unknown or has already ended is no error.
func (s *Server) revoke(ctx context.Context, c *gin.Context) (any, error) {
	form, err := clientForm(c)
	if err != nil {
		return nil, err
	}
	token := form.Get("token")
	if token == "" {
		return nil, invalidRequest("token is missing")
	}
	query := `SELECT id, client_id FROM oauth_grants WHERE key_id = ?`
	claimed, expired, ok := s.verify(token, s.accessAudience())
	if !ok {
		query = `SELECT id, client_id FROM oauth_grants WHERE id = ?`
		claimed, expired, ok = s.verify(token, refreshAudience)
	}
	if !ok || expired { // An old token, from a log perhaps, has no power left.
		return struct{}{}, nil
	}
	var id, clientID string
	switch err := s.config.Store.QueryRowContext(ctx, query, claimed.Subject).Scan(&id, &clientID); {
	case errors.Is(err, sql.ErrNoRows):
		return struct{}{}, nil
	case err != nil:
		return nil, err
	case clientID != form.Get("client_id"):
		return nil, errOtherClient
	}
	return struct{}{}, s.end(history.By(ctx, "OAuth client"), id)
}
