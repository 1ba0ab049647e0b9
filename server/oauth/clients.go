package oauth

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

// client is what is used of a client's metadata. Anyone can write any of it.
type client struct {
	ID           string   `json:"client_id"`
	Name         string   `json:"client_name,omitempty"`
	RedirectURIs []string `json:"redirect_uris"`
}

const (
	maxRedirectURIs = 10
	maxNameLength   = 60
	// maxIdleClients bounds the registrations that have no grant. The oldest go.
	maxIdleClients = 10_000
)

var (
	errUnknownClient = fault{"invalid_client", "this server does not know the client: remove the connection from the app, and add it again"}
	errMetadata      = fault{"invalid_client_metadata", "the client's metadata must be one JSON object of at most 16 KiB"}
	errRedirectURIs  = fault{"invalid_redirect_uri", "redirect_uris must be 1 to 10 ASCII URIs of at most 512 characters, without a fragment: https, http on loopback, or an app's own scheme"}
)

// parseClient reads metadata, from a registration or a document. What else a
// client asks for is ignored, and it is told what it got.
func parseClient(r io.Reader) (client, error) {
	var c client
	data, err := io.ReadAll(io.LimitReader(r, maxBody+1))
	if err != nil || len(data) > maxBody || json.Unmarshal(data, &c) != nil {
		return client{}, errMetadata
	}
	if n := len(c.RedirectURIs); n == 0 || n > maxRedirectURIs || slices.ContainsFunc(c.RedirectURIs, func(uri string) bool { return parseRedirect(uri) == nil }) {
		return client{}, errRedirectURIs
	}
	c.Name = plainName(c.Name)
	return c, nil
}

// plainName makes one short line, without the characters that hide or reorder text.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > maxNameLength {
		runes = append(runes[:maxNameLength-1], '…')
	}
	return string(runes)
}

type registration struct {
	client
	IssuedAt      int64    `json:"client_id_issued_at"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func (s *Server) register(ctx context.Context, c *gin.Context) (any, error) {
	made, err := parseClient(c.Request.Body)
	if err != nil {
		return nil, err
	}
	made.ID = strings.ToLower(rand.Text())
	now := time.Now()
	err = s.config.Store.Transact(ctx, func(tx *sql.Tx) error {
		const idle = `oauth_clients WHERE id NOT IN (SELECT client_id FROM oauth_grants)`
		_, err := tx.ExecContext(ctx, `DELETE FROM `+idle+` AND created_at <=
			(SELECT created_at FROM (SELECT created_at FROM `+idle+` ORDER BY created_at DESC LIMIT 1 OFFSET ?) oldest)`, maxIdleClients-1)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO oauth_clients (id, name, redirect_uris, created_at) VALUES (?, ?, ?, ?)`,
			made.ID, made.Name, store.JSON(&made.RedirectURIs), store.Time(&now))
		return err
	})
	return registration{made, now.Unix(), "none", grantTypes, []string{"code"}}, err
}

// namesDocument reports whether a client id is a URL. A registered id never is.
func namesDocument(id string) bool { return strings.Contains(id, ":") }

func (s *Server) client(ctx context.Context, id string) (client, error) {
	if namesDocument(id) && s.config.Settings.OAuth.MetadataDocuments {
		return s.documents.fetch(ctx, id)
	}
	c := client{ID: id}
	err := s.config.Store.QueryRowContext(ctx, `SELECT name, redirect_uris FROM oauth_clients WHERE id = ?`, id).Scan(&c.Name, store.JSON(&c.RedirectURIs))
	if errors.Is(err, sql.ErrNoRows) {
		err = errUnknownClient
	}
	return c, err
}
