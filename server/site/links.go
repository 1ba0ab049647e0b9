package site

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Links are the ways into a site, each tried apart. One with neither a value
// nor an error could not be tried, because only PHP knows its address.
type Links struct {
	REST                   *rest.Client
	DB                     *moodledb.DB
	PHPErr, RESTErr, DBErr error
	// ReverseProxy and SSLProxy are config.php's, and false without PHP.
	ReverseProxy, SSLProxy bool

	config Config
	php    *phpAdmin
	facts  facts
}

// Reach is the first half of [Connect]. It goes on past a link that fails.
func Reach(ctx context.Context, cfg Config) *Links {
	l := &Links{config: cfg}
	if cfg.Dir == "" {
		if l.PHPErr = cfg.completeWithoutPHP(); l.PHPErr != nil {
			return l
		}
	} else {
		l.php = &phpAdmin{&introspect.PHP{Command: cfg.PHP, Dir: cfg.Dir}}
		if l.facts, l.PHPErr = l.php.facts(ctx); l.PHPErr != nil {
			cfg.Dir = "" // Only what was given is left to try.
		}
	}
	l.ReverseProxy, l.SSLProxy = l.facts.ReverseProxy, l.facts.SSLProxy
	if l.PHPErr == nil || cfg.URL != "" {
		l.REST, l.RESTErr = rest.New(cfg.rest(l.facts), "")
	}
	if l.PHPErr == nil || cfg.DSN != "" {
		var database moodledb.Config
		if database, l.DBErr = cfg.database(l.facts); l.DBErr == nil {
			l.DB, l.DBErr = moodledb.Open(ctx, database)
		}
	}
	return l
}

// Err returns the first link's error.
func (l *Links) Err() error { return cmp.Or(l.PHPErr, l.RESTErr, l.DBErr) }

// Close closes the links, as closing their [Site] does.
func (l *Links) Close() error {
	if l.REST != nil {
		l.REST.CloseIdleConnections()
	}
	if l.DB == nil {
		return nil
	}
	return l.DB.Close()
}

// Site loads the catalogue over links that all work.
func (l *Links) Site(ctx context.Context) (*Site, error) {
	if err := l.Err(); err != nil {
		return nil, err
	}
	s := New(l.REST.URL(), l.REST, l.DB, nil, nil)
	if l.config.Review != nil {
		s.review = l.config.Review
	}
	if l.php != nil {
		s.Admin, s.php = l.php, l.php
		s.source = introspected{l.php.PHP, l.config.CacheDir, s.URL}
	}
	if l.config.CatalogFile != "" {
		s.source = file(l.config.CatalogFile)
	}
	s.seen = seen{facts: l.facts, probed: time.Now()}
	if err := s.start(ctx); err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

// ProbeREST calls as nobody. A working server answers that it has no such
// token, which is no error here.
func ProbeREST(ctx context.Context, client *rest.Client) error {
	_, err := client.WithToken("bedelhealthcheck").Call(ctx, rest.Request{Function: "core_webservice_get_site_info"})
	if refusal, ok := errors.AsType[*rest.Error](err); ok && refusal.Code == "invalidtoken" {
		return nil
	}
	return err
}
