// Package adminapi serves keys and the audit at /api/v1, as openapi.yaml
// describes. It calls the services that the command line and the panel use.
package adminapi

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config oapi-codegen.yaml openapi.yaml

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/gin-gonic/gin"
	"github.com/go-json-experiment/json"
)

//go:embed openapi.yaml
var description []byte

// API implements [ServerInterface].
type API struct {
	Members *members.Service
	Keys    *keys.Service
	Audit   *audit.Log
	Logger  *slog.Logger
}

// Register adds the API and its description, which alone needs no token.
func (a *API) Register(routes *gin.RouterGroup) {
	routes.GET("/api/v1/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "text/plain; charset=utf-8", description) })
	RegisterHandlersWithOptions(routes.Group("", a.authenticate), a, GinServerOptions{
		ErrorHandler: func(c *gin.Context, err error, status int) { c.JSON(status, Failure{Error: err.Error()}) },
	})
}

// authenticate takes no cookie, so another site's page can do nothing here.
func (a *API) authenticate(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	ctx := c.Request.Context()
	scheme, bearer, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = ""
	}
	token, err := a.Members.CheckToken(ctx, strings.TrimSpace(bearer))
	if errors.Is(err, members.ErrNoToken) {
		c.Header("WWW-Authenticate", "Bearer")
		c.AbortWithStatusJSON(http.StatusUnauthorized, Failure{Error: err.Error()})
	} else if err != nil {
		a.Logger.ErrorContext(ctx, "could not check a token", "error", err)
		c.AbortWithStatusJSON(http.StatusServiceUnavailable, Failure{Error: "the token could not be checked: try again shortly"})
	} else {
		c.Request = c.Request.WithContext(history.By(ctx, fmt.Sprintf("%s (API token %s)", token.Email, token.Name)))
	}
}

var errMalformed = errors.New("the request is malformed")

// answer sends the result or, if there is one, the error.
func (a *API) answer(c *gin.Context, status int, result any, err error) {
	if err == nil {
		c.JSON(status, result)
		return
	}
	failure := Failure{Error: redact.Text(err.Error()), Fields: map[string]string{}}
	for _, field := range keys.FieldErrors(err) {
		failure.Fields[field.Field] = field.Err.Error()
	}
	switch {
	case len(failure.Fields) > 0:
		status = http.StatusUnprocessableEntity
	case errors.Is(err, errMalformed):
		status = http.StatusBadRequest
	case errors.Is(err, keys.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, keys.ErrRevoked), errors.As(err, new(keys.Refusal)):
		status = http.StatusConflict
	default:
		status = http.StatusInternalServerError
		a.Logger.ErrorContext(c.Request.Context(), "an API call failed", "route", c.FullPath(), "error", err)
	}
	c.JSON(status, failure)
}

// readBody refuses unknown fields: a misspelt limit would make a wider key. No
// body is an empty object.
func readBody(c *gin.Context, into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, 1<<20))
	if err == nil && len(bytes.TrimSpace(data)) > 0 {
		err = json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

func badField(name, format string, args ...any) error {
	return &keys.FieldError{Field: name, Err: fmt.Errorf(format, args...)}
}

// list fetches one page, and returns it converted with the cursor of the next.
func list[T, U any](limit int, fetch func(limit int) ([]T, error), convert func(T) U, id func(T) string) (page []U, next string, err error) {
	const defaultLimit, maxLimit = 100, 1000
	if limit = cmp.Or(limit, defaultLimit); limit < 1 || limit > maxLimit {
		return nil, "", badField("limit", "give a number from 1 to %d", maxLimit)
	}
	found, err := fetch(limit + 1)
	if len(found) > limit {
		found, next = found[:limit], id(found[limit-1])
	}
	page = make([]U, len(found))
	for i, item := range found {
		page[i] = convert(item)
	}
	return page, next, err
}

// ListCalls implements [ServerInterface].
func (a *API) ListCalls(c *gin.Context, p ListCallsParams) {
	calls, next, err := list(p.Limit, func(limit int) ([]audit.Record, error) {
		if p.Outcome != "" && !p.Outcome.Valid() {
			return nil, badField("outcome", "use one of %v", audit.Outcomes)
		}
		return a.Audit.List(c.Request.Context(), audit.Filter{KeyID: strings.ToLower(p.Key), UserID: p.Userid, Tool: strings.ToLower(p.Tool),
			Outcome: audit.Outcome(p.Outcome), Since: p.Since, Until: p.Until, After: p.After, Limit: limit})
	}, callOf, func(r audit.Record) string { return r.ID })
	a.answer(c, http.StatusOK, CallList{Calls: calls, Next: next}, err)
}

func callOf(r audit.Record) Call {
	return Call{ID: r.ID, At: r.At, Key: r.KeyID, Userid: r.UserID, Username: r.Username, Actor: r.Actor, Tool: r.Tool, Effect: r.Effect,
		Courses: r.Courses, Outcome: Outcome(r.Outcome), Detail: r.Detail, DurationNs: int64(r.Duration), Arguments: r.Arguments}
}
