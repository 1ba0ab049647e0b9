// Package mcpapi serves the toolset over MCP's stateless Streamable HTTP.
package mcpapi

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/toolset"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Config is what a [Handler] is made from.
type Config struct {
	Version        string
	MaxRequestSize int64
	Logger         *slog.Logger
}

// Handler answers MCP requests for sessions that the caller has opened.
type Handler struct {
	config Config
	// plain answers with one JSON body. streaming answers with events, which only
	// a client that wants progress needs.
	plain, streaming *mcp.StreamableHTTPHandler
	servers          *lru.Cache[offer, *mcp.Server]
	room             *room
}

// An offer is all that the answers to initialize and tools/list depend on.
// Calls are authorised by the request's own session, never by the offer.
type offer struct {
	inventory           *policy.Inventory
	tools, instructions string
}

// exchange is one HTTP request, as the MCP handlers see it.
type exchange struct {
	session *gateway.Session
	server  *mcp.Server
	// request ends when the client hangs up.
	request context.Context
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

const cachedServers = 256

// New returns a handler.
func New(config Config) *Handler {
	servers, _ := lru.New[offer, *mcp.Server](cachedServers) // Only a size below 1 fails.
	return &Handler{config: config, servers: servers, plain: newTransport(config, true), streaming: newTransport(config, false),
		room: &room{largest: config.MaxRequestSize, byKey: map[string]int64{}}}
}

func newTransport(config Config, plain bool) *mcp.StreamableHTTPHandler {
	return mcp.NewStreamableHTTPHandler(
		func(r *http.Request) *mcp.Server { return exchangeOf(r.Context()).server },
		&mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: plain, MaxRequestBodyBytes: config.MaxRequestSize,
			// It would refuse a reverse proxy on this host. The server package
			// checks Host and Origin itself.
			DisableLocalhostProtection: true,
		})
}

// Serve answers one request as session.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, session *gateway.Session) {
	key := offer{session.Reach.Inventory, strings.Join(toolset.Names(session), " "), toolset.Instructions(session)}
	server, ok := h.servers.Get(key)
	if !ok {
		server = h.newServer(toolset.List(session), key.instructions)
		h.servers.Add(key, server)
	}
	ctx := context.WithValue(r.Context(), exchangeKey{}, &exchange{session, server, r.Context()})
	r = r.WithContext(ctx)
	h.room.receive(w, r, session.Key.Allowance(), func(body []byte) {
		// Finding the word elsewhere is harmless: clients accept both answers.
		if bytes.Contains(body, []byte(`"progressToken"`)) {
			h.streaming.ServeHTTP(w, r)
		} else {
			h.plain.ServeHTTP(w, r)
		}
	})
}

func (h *Handler) newServer(tools []toolset.Tool, instructions string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "bedel", Title: "Bedel for Moodle", Version: h.config.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		// Lists differ from key to key, so no shared cache may hold one.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	listed := map[string]bool{}
	for _, t := range tools {
		listed[t.Name] = true
		annotations := &mcp.ToolAnnotations{ReadOnlyHint: t.ReadOnly, IdempotentHint: t.ReadOnly, OpenWorldHint: new(false)}
		if !t.ReadOnly {
			annotations.DestructiveHint = &t.Destructive
		}
		server.AddTool(&mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.InputSchema, Annotations: annotations}, callTool)
	}
	server.AddReceivingMiddleware(h.recovering, refuseUndeclared, explainUnlisted(listed))
	return server
}

// recovering is needed because handlers run outside the HTTP server's goroutine.
func (h *Handler) recovering(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				h.config.Logger.ErrorContext(ctx, "panic", "method", method, "cause", redact.Text(fmt.Sprint(cause)), "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "a fault in Bedel stopped the request; a change that it asked for may have been made"}
			}
		}()
		return next(ctx, method, req)
	}
}

// refuseUndeclared refuses the methods of capabilities that Bedel does not declare,
// which the SDK would answer with empty results.
func refuseUndeclared(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch capability, _, _ := strings.Cut(method, "/"); capability {
		case "prompts", "resources", "logging":
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: method + " is not served: Bedel has only tools"}
		}
		return next(ctx, method, req)
	}
}

// explainUnlisted adds the next step to the protocol's "unknown tool".
func explainUnlisted(listed map[string]bool) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && !listed[call.Params.Name] {
				message := toolset.Unlisted(exchangeOf(ctx).session, call.Params.Name).Error()
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
			}
			return next(ctx, method, req)
		}
	}
}
