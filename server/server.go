// Package server puts Bedel together: the state, the link to Moodle, the
// gateway and the HTTP routes.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	plugincontract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/metrics"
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

	// MetricsListener, if set, is where [Server.Serve] answers Prometheus.
	MetricsListener net.Listener
	metrics         *metrics.Metrics
	drain           *drain
	handler         func() (http.Handler, error)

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
	s.metrics, s.drain, s.handler = metrics.New(Version, s.Site), newDrain(), sync.OnceValues(s.newHandler)
	s.Audit.Ended = s.metrics.Call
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

// Serve answers on the listener until ctx ends, then lets the calls in flight
// finish. Meanwhile it watches the site and clears out what has expired.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	handler, err := s.Handler()
	if err != nil {
		return err
	}
	// Being stopped while starting is no failure.
	if err := s.Chat.Start(ctx, listener.Addr().String()); err != nil && ctx.Err() == nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { s.Site.Watch(ctx, s.Logger) })
	background.Go(func() { pluginsite.Watch(ctx, s.Site, s.Logger) })
	background.Go(func() { s.sweep(ctx) })
	return s.answer(ctx, listener, handler)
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
