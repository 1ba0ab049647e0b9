package oauth

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

// request is a checked authorization request on its way through the pages.
type request struct {
	ClientID, ClientName string
	RedirectURI, State   string
	Challenge            string
	ReadOnly             bool
	// Person is zero until someone has signed in or pasted a key.
	Person person
}

// person is who consents, and by what right.
type person struct {
	UserID int64
	// Token is [signin.Identity.Token].
	Token string
	// KeyID and KeySerial name the pasted key, if there is one.
	KeyID, KeySerial string
}

const maxStateLength = 2048

var (
	challengePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)
	errRedirect      = invalidRequest("redirect_uri is not one that the client registered")
)

func (s *Server) authorize(c *gin.Context) {
	ctx, params := c.Request.Context(), c.Request.URL.Query()
	r, err := s.identifyClient(c, params)
	if f, ok := errors.AsType[fault](err); ok {
		ui.Render(c, http.StatusBadRequest, faultPage(f, "", ""))
		return
	} else if err != nil {
		ui.Fail(c, err)
		return
	}
	if f, ok := errors.AsType[fault](s.checkRequest(params)); ok {
		// Anyone can register any site, so a link to this server must not lead
		// there by itself.
		if where, _ := destination(r.RedirectURI); !isLoopback(parseRedirect(r.RedirectURI)) {
			ui.Render(c, http.StatusBadRequest, faultPage(f, tr(ctx, "return", "Where", where), s.answerURL(r, f.params())))
		} else {
			c.Redirect(http.StatusSeeOther, s.answerURL(r, f.params()))
		}
		return
	}
	// Clients add scopes of their own, which mean nothing here.
	scopes := strings.Fields(params.Get("scope"))
	r.Challenge, r.ReadOnly = params.Get("code_challenge"), slices.Contains(scopes, scopeRead) && !slices.Contains(scopes, scopeWrite)
	s.proceed(c, r)
}

// identifyClient checks what must hold before any answer can go to the client.
func (s *Server) identifyClient(c *gin.Context, params url.Values) (request, error) {
	if err := checkSingle(params); err != nil {
		return request{}, err
	}
	if len(params.Get("state")) > maxStateLength {
		return request{}, invalidRequest("state is over 2,048 characters")
	}
	asking, err := s.client(c.Request.Context(), params.Get("client_id"))
	if err != nil {
		return request{}, err
	}
	uri := params.Get("redirect_uri")
	if uri == "" && len(asking.RedirectURIs) == 1 {
		uri = asking.RedirectURIs[0]
	}
	if !slices.ContainsFunc(asking.RedirectURIs, func(registered string) bool { return matchesRedirect(registered, uri) }) {
		return request{}, errRedirect
	}
	return request{ClientID: asking.ID, ClientName: asking.Name, RedirectURI: uri, State: params.Get("state")}, nil
}

func (s *Server) checkRequest(params url.Values) error {
	switch mode := params.Get("response_mode"); {
	case params.Get("response_type") != "code":
		return fault{"unsupported_response_type", "response_type must be code"}
	case mode != "" && mode != "query":
		return invalidRequest("response_mode must be query")
	case params.Get("code_challenge_method") != "S256" || !challengePattern.MatchString(params.Get("code_challenge")):
		return invalidRequest("PKCE is required: send a code_challenge of 43 characters, with the code_challenge_method S256")
	}
	return s.checkResources(params)
}

// proceed holds the request for this browser, and goes to its next page.
func (s *Server) proceed(c *gin.Context, r request) {
	id, err := s.requests.Hold(c, r)
	if err != nil {
		signin.Fail(c, err)
		return
	}
	ui.Redirect(c, pageURL(consentPath, id), "")
}

func pageURL(path, id string) string { return path + "?request=" + url.QueryEscape(id) }

func (f fault) params() url.Values {
	return url.Values{"error": {f.Code}, "error_description": {f.Description}}
}

// answerURL is the redirect URI, as it was written, with the answer added.
func (s *Server) answerURL(r request, answer url.Values) string {
	answer.Set("iss", s.config.URL)
	if r.State != "" {
		answer.Set("state", r.State)
	}
	if strings.Contains(r.RedirectURI, "?") {
		return r.RedirectURI + "&" + answer.Encode()
	}
	return r.RedirectURI + "?" + answer.Encode()
}
