// Package pluginapi is the panel that the Moodle plugin local_mcpconnector
// calls to make and manage keys.
package pluginapi

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/gin-gonic/gin"
)

// Handler answers the plugin. Set its fields before [Handler.Register].
type Handler struct {
	Store  *store.Store
	Site   *site.Site
	Keys   *keys.Service
	Logger *slog.Logger
	// Deliver takes a sign-in that Moodle has completed, and returns where the
	// browser goes next. The text of a [keys.Refusal] is shown on Moodle's error
	// page; any other error is only logged. If Deliver is nil, sign-in is refused.
	Deliver func(ctx context.Context, d Delivery) (callbackURL string, err error)
}

// Register adds the API.
func (h *Handler) Register(routes gin.IRouter) { contract.RegisterHandlers(routes, endpoints{h}) }

type endpoints struct{ *Handler }

func (e endpoints) Verify(c *gin.Context)        { serve(e.Handler, c, e.verify) }
func (e endpoints) CreateKey(c *gin.Context)     { serve(e.Handler, c, e.create) }
func (e endpoints) ListKeys(c *gin.Context)      { serve(e.Handler, c, e.list) }
func (e endpoints) RevokeKey(c *gin.Context)     { serve(e.Handler, c, e.revoke) }
func (e endpoints) SuspendKey(c *gin.Context)    { serve(e.Handler, c, e.suspend) }
func (e endpoints) RevokeAllKeys(c *gin.Context) { serve(e.Handler, c, e.revokeAll) }
func (e endpoints) Deliver(c *gin.Context)       { serve(e.Handler, c, e.deliver) }
func (e endpoints) Telemetry(c *gin.Context)     { serve(e.Handler, c, dropTelemetry) }

// Anyone can send a body, so its size and its time are bounded. The plugin's
// largest holds a sign-in's state.
const (
	maxBody     = 64 << 10
	maxBodyTime = 10 * time.Second
	maxWorkTime = 2 * time.Minute
)

// serve runs one operation for a request that the plugin signed.
func serve[Req, Resp any](h *Handler, c *gin.Context, operation func(context.Context, contract.Stamp, Req) (Resp, error)) {
	c.Header("Cache-Control", "no-store")
	body, stamp, err := h.authenticate(c)
	if err != nil {
		h.fail(c, err)
		return
	}
	var req Req
	if json.Unmarshal(body, &req) != nil {
		h.fail(c, invalid("a field of the request has the wrong type or form"))
		return
	}
	// A change is seen through even if Moodle hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), maxWorkTime)
	defer cancel()
	resp, err := operation(ctx, stamp, req)
	if err != nil {
		h.fail(c, err)
		return
	}
	c.JSON(http.StatusOK, resp)
}

func (h *Handler) authenticate(c *gin.Context) (body []byte, stamp contract.Stamp, err error) {
	control := http.NewResponseController(c.Writer)
	_ = control.SetReadDeadline(time.Now().Add(maxBodyTime)) // Not every writer has deadlines.
	if body, err = io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, maxBody)); err != nil {
		return nil, stamp, invalid(fmt.Sprintf("the body is incomplete or over %d KiB", maxBody>>10))
	}
	_ = control.SetReadDeadline(time.Time{})
	connection, err := LoadConnection(c.Request.Context(), h.Store)
	if err != nil {
		return nil, stamp, err
	}
	if stamp, err = contract.Verify(connection.Secret, c.GetHeader(contract.SignatureHeader), body, time.Now()); err != nil {
		return nil, stamp, err
	}
	switch envelope, err := contract.Open(body); {
	case err != nil:
		return nil, stamp, invalid(err.Error())
	case subtle.ConstantTimeCompare([]byte(envelope.License), []byte(connection.License)) != 1:
		return nil, stamp, errLicense
	case envelope.Path != c.FullPath():
		return nil, stamp, invalid("the body's fields are not those of " + c.FullPath())
	}
	return body, stamp, nil
}

func (h *Handler) verify(_ context.Context, _ contract.Stamp, req contract.VerifyRequest) (contract.Verdict, error) {
	if !strings.EqualFold(strings.TrimRight(req.MoodleURL, "/"), strings.TrimRight(h.Site.URL, "/")) {
		return contract.Verdict{}, errOtherSite
	}
	return contract.Verdict{Valid: true}, nil
}

// dropTelemetry keeps nothing: Bedel can read all of the report from the site.
func dropTelemetry(context.Context, contract.Stamp, contract.TelemetryRequest) (contract.Receipt, error) {
	return contract.Receipt{Stored: false}, nil
}

// invalid says what is wrong with a request. Moodle shows it as HTML, so it
// never quotes the request.
type invalid string

func (e invalid) Error() string { return string(e) }

var (
	errLicense   = errors.New("the licence is not this server's: run `bedel plugin connect`")
	errOtherSite = errors.New("this server serves another Moodle site")
	errRepeated  = errors.New("the request was carried out before")
	errNoSignIn  = errors.New("this server does not offer sign-in through Moodle")
)

// answers are the errors that the plugin may hear of. A message takes the place
// of the code there, so the codes that it acts on or translates well go bare.
var answers = []struct {
	err     error
	status  int
	code    contract.Code
	explain bool
}{
	{contract.ErrUnsigned, http.StatusUnauthorized, contract.CodeMissingSignature, false},
	{contract.ErrForged, http.StatusUnauthorized, contract.CodeInvalidCredentials, false},
	{contract.ErrStale, http.StatusUnauthorized, contract.CodeInvalidCredentials, true},
	{ErrNotConnected, http.StatusUnauthorized, contract.CodeInvalidCredentials, true},
	{errLicense, http.StatusUnauthorized, contract.CodeInvalidCredentials, false},
	{errOtherSite, http.StatusForbidden, contract.CodeURLMismatch, false},
	{keys.ErrNotFound, http.StatusNotFound, contract.CodeNotFound, false},
	{keys.ErrRevoked, http.StatusConflict, contract.CodeKeyRevoked, false},
	{errHeld, http.StatusConflict, contract.CodeInvalidBody, true},
	{errRepeated, http.StatusTooManyRequests, contract.CodeRateLimited, false},
	{errNoSignIn, http.StatusNotImplemented, contract.CodeServerError, true},
}

func (h *Handler) fail(c *gin.Context, err error) {
	status, failure := answer(err)
	level := slog.LevelWarn
	switch {
	case status == http.StatusInternalServerError:
		level = slog.LevelError
	case status == http.StatusUnauthorized && !errors.Is(err, contract.ErrStale), errors.Is(err, errRepeated):
		level = slog.LevelDebug // Strangers must not fill the log.
	}
	h.Logger.Log(c.Request.Context(), level, "refused a request to the plugin's API", "route", c.FullPath(), "error", redact.Text(err.Error()))
	c.JSON(status, failure)
}

func answer(err error) (int, contract.Failure) {
	for _, a := range answers {
		if errors.Is(err, a.err) {
			failure := contract.Failure{Error: a.code}
			if a.explain {
				failure.Message = a.err.Error()
			}
			return a.status, failure
		}
	}
	if why, ok := errors.AsType[invalid](err); ok {
		return http.StatusBadRequest, contract.Failure{Error: contract.CodeInvalidBody, Message: string(why)}
	}
	if why, ok := errors.AsType[keys.Refusal](err); ok {
		return http.StatusForbidden, contract.Failure{Error: contract.CodeInvalidBody, Message: string(why)}
	}
	return http.StatusInternalServerError, contract.Failure{Error: contract.CodeServerError}
}
