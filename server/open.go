package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
)

// Connection says how to reach Moodle. Its fields are those of [site.Config].
type Connection struct {
	Dir         string `json:"dir,omitempty"`
	PHP         string `json:"php,omitempty"`
	Dial        string `json:"dial,omitempty"`
	Host        string `json:"host,omitempty"`
	CatalogFile string `json:"catalog,omitempty"`
	URL         string `json:"url,omitempty"`
	DSN         string `json:"dsn,omitempty"`
}

// NamesSite reports whether c says which Moodle, and not only how to reach it.
func (c Connection) NamesSite() bool { return c.Dir != "" || c.URL != "" }

// served is what a server leaves in its state, so that other commands need only
// --state.
type served struct {
	Connection Connection `json:"connection"`
	Address    Address    `json:"address"`
}

const servedName = "served"

// Open returns the server whose state is in dir: see [store.OpenAt]. Where the
// connection names no site, or the address is zero, those of
// [Server.Remember] hold.
func Open(ctx context.Context, dir, stateDSN string, given Connection, address Address, logger *slog.Logger) (s *Server, err error) {
	chosen, err := settings.Load(filepath.Join(dir, settings.FileName))
	if err != nil {
		return nil, err
	}
	st, err := store.OpenAt(ctx, dir, stateDSN)
	if err != nil {
		return nil, err
	}
	defer closeOnError(st.Close, &err)
	c, address, err := Recall(ctx, st, given, address)
	if err != nil {
		return nil, err
	}
	config := c.Config(chosen)
	config.CacheDir = st.Dir
	link, err := site.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer closeOnError(link.Close, &err)
	if err := Overrides(chosen).Check(link.Catalog()); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, settings.FileName), err)
	}
	if s, err = New(ctx, Config{Store: st, Site: link, Settings: chosen, Address: address, Logger: logger}); err != nil {
		return nil, err
	}
	s.connection, s.opened = c, func() error { return errors.Join(link.Close(), st.Close()) }
	return s, nil
}

// Recall completes a connection and an address as [Open] does.
func Recall(ctx context.Context, st *store.Store, given Connection, address Address) (Connection, Address, error) {
	var last served
	if _, err := st.Get(ctx, servedName, &last); err != nil {
		return given, address, err
	}
	if address.URL == "" {
		address = last.Address
	}
	c, err := given.over(last.Connection)
	return c, address, err
}

// Config says how to reach the site under those settings.
func (c Connection) Config(chosen settings.Settings) site.Config {
	return site.Config{
		Dir: c.Dir, PHP: c.PHP, Dial: c.Dial, Host: c.Host, CatalogFile: c.CatalogFile, URL: c.URL, DSN: c.DSN,
		Review: Overrides(chosen).Entries, MaxReplyBytes: chosen.Limits.ReplySize.Bytes,
		MaxInputVars: chosen.Moodle.MaxInputVars, MaxPostBytes: chosen.Moodle.PostMaxSize.Bytes,
	}
}

// Overrides returns the effects that the settings put over the reviewed ones.
func Overrides(chosen settings.Settings) policy.Overrides {
	overrides := policy.Overrides{}
	for name, effect := range chosen.Effects {
		overrides[name] = effect.Effect
	}
	return overrides
}

func closeOnError(closer func() error, err *error) {
	if *err != nil {
		_ = closer() // The first error is the cause.
	}
}

// over fills c from the last connection unless c names a site, and makes its
// paths hold from any working directory.
func (c Connection) over(last Connection) (_ Connection, err error) {
	if !c.NamesSite() {
		c = Connection{
			Dir: last.Dir, URL: last.URL, PHP: cmp.Or(c.PHP, last.PHP), Dial: cmp.Or(c.Dial, last.Dial), Host: cmp.Or(c.Host, last.Host),
			CatalogFile: cmp.Or(c.CatalogFile, last.CatalogFile), DSN: cmp.Or(c.DSN, last.DSN),
		}
	}
	// With --php the directory may be on another machine.
	if c.Dir != "" && c.PHP == "" {
		c.Dir, err = filepath.Abs(c.Dir)
	}
	if c.CatalogFile != "" && err == nil {
		c.CatalogFile, err = filepath.Abs(c.CatalogFile)
	}
	return c, err
}

// Remember stores, encrypted, how the server from [Open] reaches Moodle and is
// reached itself.
func (s *Server) Remember(ctx context.Context) error {
	return s.Store.Put(ctx, servedName, served{s.connection, s.Address})
}

// ServedURL returns the origin that [Server.Remember] stored. It needs no Moodle.
func ServedURL(ctx context.Context, st *store.Store) (string, error) {
	var last served
	if _, err := st.Get(ctx, servedName, &last); err != nil || last.Address.URL != "" {
		return last.Address.URL, err
	}
	return "", errors.New("this state has never been served, so its address is unknown: run `bedel serve` first")
}
