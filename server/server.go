// Package server puts Bedel together: the state, the link to Moodle, the
// gateway and the HTTP routes.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	plugincontract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/oauth"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

// Config is what a [Server] is made from. The caller closes Store and Site.
type Config struct {
	Store    *store.Store
	Site     *site.Site
	Settings settings.Settings
	Address  Address
	Logger   *slog.Logger
	// Simulated says that Site is the simulated school.
	Simulated bool
}

// Server is one Bedel. Commands use its parts without serving.
type Server struct {
	Config
	Keys    *keys.Service
	Audit   *audit.Log
	Members *members.Service
	Gateway *gateway.Gateway
	Plugin  *pluginapi.Handler
	SignIn  *signin.Service
	OAuth   *oauth.Server
	Files   *files.Service
	Chat    *chat.Engine

	// Set by [Open].
	connection Connection
	opened     func() error
}

// New puts a server together. Close it to write the last audit records.
func New(ctx context.Context, config Config) (*Server, error) {
	registry, err := keys.NewRegistry(ctx, config.Store)
	if err != nil {
		return nil, err
	}
	s := &Server{Config: config, Audit: audit.New(config.Store, config.Logger), Members: members.New(config.Store)}
	s.Files = files.New(files.Config{Store: s.Store, Keys: registry, Origin: s.Address.URL, Settings: s.Settings, Logger: s.Logger})
	s.Gateway = gateway.New(gateway.Config{
		Site: s.Site, Store: s.Store, Keys: registry, Audit: s.Audit, Limits: s.Settings.Limits, Logger: s.Logger,
		Extensions: s.extensions(), Withhold: plugincontract.Withheld,
	})
	s.Keys = keys.NewService(registry, s.Site, s.Gateway.Policy)
	s.Chat = chat.New(chat.Config{Store: s.Store, Site: s.Site, Keys: s.Keys, Members: s.Members, Gateway: s.Gateway, Files: s.Files, Logger: s.Logger})
	s.SignIn = signin.New(signin.Config{Store: s.Store, Site: s.Site, URL: s.Address.URL})
	s.OAuth = oauth.New(oauth.Config{
		URL: s.Address.URL, Store: s.Store, Site: s.Site, Keys: s.Keys, Gateway: s.Gateway, SignIn: s.SignIn,
		Settings: s.Settings, Logger: s.Logger, Caller: ui.Caller,
	})
	s.Plugin = &pluginapi.Handler{Store: s.Store, Site: s.Site, Keys: s.Keys, Logger: s.Logger, Deliver: s.SignIn.Deliver}
	return s, nil
}

// Close writes what is pending, and closes what [Open] opened.
func (s *Server) Close() error {
	s.Chat.Close()
	err := s.Audit.Close()
	if s.opened != nil {
		err = errors.Join(err, s.opened())
	}
	return err
}

// idleAfter is how long after its last answer a server gives back spare memory.
const idleAfter = 10 * time.Second

// Serve answers on the listener until ctx ends, then lets the calls in flight
// finish. Meanwhile it watches the site and clears out what has expired.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	handler, err := s.Handler()
	if err != nil {
		return err
	}
	if err := s.Chat.Start(ctx, listener.Addr().String()); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { s.Site.Watch(ctx, s.Logger) })
	background.Go(func() { pluginsite.Watch(ctx, s.Site, s.Logger) })
	background.Go(func() { s.sweep(ctx) })

	// Left to itself, the runtime keeps a large answer's memory for minutes.
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	defer idle.Stop()
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/healthz" && r.URL.Path != "/readyz" { // A monitor never rests.
				defer idle.Reset(idleAfter)
			}
			handler.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	web.RegisterOnShutdown(s.Chat.Close) // Or its streams would hold the shutdown up.
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Settings.Limits.LongCallTime.Duration)
	defer cancel()
	return web.Shutdown(grace)
}

func (s *Server) sweep(ctx context.Context) {
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		err := errors.Join(
			s.Gateway.Sweep(ctx),
			s.SignIn.Sweep(ctx),
			s.OAuth.Sweep(ctx),
			s.Chat.Sweep(ctx),
			s.Keys.Sweep(ctx),
			s.Members.Sweep(ctx),
			s.Files.Sweep(ctx),
			s.Audit.Prune(ctx, time.Now().Add(-s.Settings.Limits.AuditRetention.Duration)),
		)
		if err != nil && ctx.Err() == nil {
			s.Logger.ErrorContext(ctx, "could not clear out expired state", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
