// Package signin finds out which Moodle user is at a browser, through the
// authorize.php of the plugin local_mcpconnector.
//
//	Begin > Moodle's login > Deliver (from Moodle's server) > callback > Handler
//
// Finishing takes two secrets: a cookie that only the browser that began has,
// and a ticket that only the browser that logged in to Moodle is given. So a
// link from a stranger neither signs the stranger in as whoever follows it, nor
// them in as the stranger.
package signin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

// CallbackPath is where Moodle sends the browser back to.
const CallbackPath = "/oauth/callback"

// The reasons for which a sign-in fails.
const (
	ErrExpired      = keys.Refusal("this sign-in has expired or was already used: start again")
	ErrOtherBrowser = keys.Refusal("this sign-in was started in another browser, or cookies are blocked: start again")
	ErrAccount      = keys.Refusal("guests and suspended accounts cannot sign in: log in to Moodle with your own account")
	ErrRole         = keys.Refusal("your Moodle role may not sign in here: ask the administrator")
	ErrBarred       = keys.Refusal("an administrator has suspended your access for assistants: ask them to resume it")
)

// Config is what a [Service] is made from.
type Config struct {
	Store *store.Store
	Site  *site.Site
	// URL is the server's origin.
	URL string
}

// Service signs people in.
type Service struct {
	config   Config
	web      *ui.Web
	handlers map[string]Handler
	begun    Pending[attempt]
	arrived  Pending[attempt]
}

// Identity is who signed in. The policy admits them.
type Identity struct {
	moodledb.User
	// Data is what was given to [Service.Begin].
	Data string
	// Token is the plugin's Moodle token for the user. It is empty, and was never
	// stored, unless Bedel cannot mint its own.
	Token string
}

// Handler answers the browser that began a sign-in, once it has succeeded.
type Handler func(c *gin.Context, who Identity)

// attempt is a sign-in under way. Deliver sets the last three fields.
type attempt struct {
	Purpose, Data string
	UserID        int64
	Token, Ticket string
}

// New returns a service.
func New(config Config) *Service {
	s := &Service{config: config, handlers: map[string]Handler{}}
	s.begun, s.arrived = NewPending[attempt](s, "begun"), NewPending[attempt](s, "arrived")
	return s
}

// Register adds the callback. Call it before serving.
func (s *Service) Register(web *ui.Web) {
	s.web = web
	web.Routes.GET(CallbackPath, s.callback)
}

// Handle sets the handler of a purpose. Call it before serving.
func (s *Service) Handle(purpose string, h Handler) { s.handlers[purpose] = h }

// Available reports whether the plugin is connected, without which
// [Service.Begin] fails.
func (s *Service) Available(ctx context.Context) bool {
	_, err := pluginapi.LoadConnection(ctx, s.config.Store)
	return err == nil
}

// state is the payload that authorize.php checks and hands back.
type state struct {
	ID      string `json:"sid"`
	Expires int64  `json:"exp"`
}

// Begin sends the browser to Moodle's login; on an error it has not answered.
// data stays on the server, and comes back in the [Identity]. The caller limits
// the rate.
//
// Browsers apply a page's form-action policy to every redirect after a form,
// and a site's login may be anywhere: reach Begin by a link, or from a page
// with [ui.AllowLeaving].
func (s *Service) Begin(c *gin.Context, purpose, data string) error {
	connection, err := pluginapi.LoadConnection(c.Request.Context(), s.config.Store)
	if err != nil {
		return err
	}
	id, err := s.begun.Hold(c, attempt{Purpose: purpose, Data: data})
	if err != nil {
		return err
	}
	payload, err := json.Marshal(state{id, time.Now().Add(Life).Unix()})
	if err != nil {
		return err
	}
	text := base64.RawURLEncoding.EncodeToString(payload)
	mac := hmac.New(sha256.New, []byte(connection.Secret))
	mac.Write([]byte(text))
	c.Redirect(http.StatusSeeOther, s.config.Site.URL+"/local/mcpconnector/authorize.php?state="+text+"."+hex.EncodeToString(mac.Sum(nil)))
	return nil
}

// Deliver is [pluginapi.Handler.Deliver], which has found the token in Moodle's
// database and that it is the user's.
func (s *Service) Deliver(ctx context.Context, d pluginapi.Delivery) (string, error) {
	// The signature is for Moodle. Here the id must be in the store.
	text, _, _ := strings.Cut(d.State, ".")
	var st state
	if payload, err := base64.RawURLEncoding.DecodeString(text); err != nil || json.Unmarshal(payload, &st) != nil {
		return "", ErrExpired
	}
	a, browser, err := s.begun.take(ctx, st.ID)
	if errors.Is(err, ErrExpired) {
		// Two logins with one state: the first may have been a stranger's.
		if _, _, err := s.arrived.take(ctx, st.ID); err != nil {
			return "", err
		}
	}
	if err != nil {
		return "", err
	}
	ticket := rand.Text()
	a.UserID, a.Ticket = d.UserID, secret.Digest(ticket)
	if s.config.Site.Admin == nil {
		a.Token = d.Token
	}
	if err := s.arrived.put(ctx, st.ID, browser, a); err != nil {
		return "", err
	}
	return s.config.URL + CallbackPath + "?" + url.Values{"id": {st.ID}, "ticket": {ticket}}.Encode(), nil
}

func (s *Service) callback(c *gin.Context) {
	a, err := s.arrived.Take(c, c.Query("id"))
	if err == nil && (a.Ticket != secret.Digest(c.Query("ticket")) || s.handlers[a.Purpose] == nil) {
		err = ErrExpired
	}
	who := Identity{Data: a.Data, Token: a.Token}
	if err == nil {
		who.User, err = s.Admit(c.Request.Context(), a.UserID)
	}
	if err != nil {
		Fail(c, err)
		return
	}
	s.handlers[a.Purpose](c, who)
}
