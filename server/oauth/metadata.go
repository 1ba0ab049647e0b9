package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// The scopes. The person decides between them: a client can only forgo writing.
const (
	scopeRead  = "moodle:read"
	scopeWrite = "moodle:write"
	scopeAll   = scopeRead + " " + scopeWrite
)

var grantTypes = []string{"authorization_code", "refresh_token"}

// Challenge returns the WWW-Authenticate header of a 401 from /mcp. code is
// empty if the request had no token.
func (s *Server) Challenge(r *http.Request, code string) string {
	challenge := fmt.Sprintf("resource_metadata=%q, scope=%q", s.originOf(r)+resourceMetadataPath+resourcePath, scopeAll)
	if code != "" {
		challenge = fmt.Sprintf("error=%q, %s", code, challenge)
	}
	return "Bearer " + challenge
}

func (s *Server) resourceMetadata(c *gin.Context) {
	c.JSON(http.StatusOK, oauthex.ProtectedResourceMetadata{
		Resource:               s.originOf(c.Request) + resourcePath,
		ResourceName:           "Moodle, through Bedel",
		AuthorizationServers:   []string{s.config.URL},
		ScopesSupported:        []string{scopeRead, scopeWrite},
		BearerMethodsSupported: []string{"header"},
	})
}

// serverMetadata is not oauthex's, which always writes a jwks_uri: clients
// reject an empty one.
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	Authorization     string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint"`
	Registration      string   `json:"registration_endpoint"`
	Revocation        string   `json:"revocation_endpoint"`
	Scopes            []string `json:"scopes_supported"`
	ResponseTypes     []string `json:"response_types_supported"`
	ResponseModes     []string `json:"response_modes_supported"`
	GrantTypes        []string `json:"grant_types_supported"`
	TokenAuth         []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuth    []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods  []string `json:"code_challenge_methods_supported"`
	IssuerInResponses bool     `json:"authorization_response_iss_parameter_supported"`
	MetadataDocuments bool     `json:"client_id_metadata_document_supported"`
}

func (s *Server) serverMetadata(c *gin.Context) {
	issuer := s.config.URL
	c.JSON(http.StatusOK, serverMetadata{
		Issuer: issuer, Authorization: issuer + authorizePath, Token: issuer + exchangePath,
		Registration: issuer + registerPath, Revocation: issuer + revokePath,
		Scopes: []string{scopeRead, scopeWrite}, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: grantTypes, TokenAuth: []string{"none"}, RevocationAuth: []string{"none"}, ChallengeMethods: []string{"S256"},
		IssuerInResponses: true, MetadataDocuments: s.config.Settings.OAuth.MetadataDocuments,
	})
}

// originOf returns this server's origin as the request spells it. Clients
// insist that the resource is the URL that they were given.
func (s *Server) originOf(r *http.Request) string {
	if asked := (&url.URL{Scheme: "http", Host: r.Host}); s.isOwn(asked) {
		return asked.String()
	}
	return s.config.URL
}

// isOwn reports whether u has this server's origin. On loopback, localhost and
// 127.0.0.1 are one.
func (s *Server) isOwn(u *url.URL) bool {
	own, _ := url.Parse(s.config.URL) // It was checked at start.
	sameHost := strings.EqualFold(u.Hostname(), own.Hostname()) || isLoopback(u) && isLoopback(own)
	return sameHost && u.Scheme == own.Scheme && port(u) == port(own)
}

func port(u *url.URL) string {
	if u.Port() == "" {
		return map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return u.Port()
}

// checkResources refuses a request for a token meant for anything but /mcp.
// Older clients name no resource, or only the origin.
func (s *Server) checkResources(params url.Values) error {
	for _, resource := range params["resource"] {
		u, err := url.Parse(resource)
		if resource == "" {
			continue
		}
		if err != nil || !s.isOwn(u) || u.User != nil || u.Fragment != "" || u.Path != "" && u.Path != "/" && strings.TrimSuffix(u.Path, "/") != resourcePath {
			return fault{"invalid_target", "this server issues tokens only for " + s.config.URL + resourcePath}
		}
	}
	return nil
}

// checkSingle refuses a repeated parameter, which two readers might read differently.
func checkSingle(params url.Values) error {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return invalidRequest("a parameter is given more than once")
		}
	}
	return nil
}
