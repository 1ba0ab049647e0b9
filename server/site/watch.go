package site

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
)

const (
	// pollEvery is how often the database is read, and probeEvery how often PHP
	// is asked what the database cannot show.
	pollEvery  = 10 * time.Second
	probeEvery = 25 * time.Second
	// checkTimeout ends a check whose PHP hangs, so that the next can start.
	checkTimeout = 2 * time.Minute
)

// seen is what one check leaves for the next.
type seen struct {
	facts  facts
	probed time.Time
	// fingerprint is that of the current catalogue.
	fingerprint string
	// synced is the catalogue that Bedel's services were last made to match.
	synced *catalog.Catalog
}

// Watch keeps the catalogue, the status and Bedel's services up to date until
// ctx ends or the site is closed, and logs what changes.
func (s *Site) Watch(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	changes := changeLog{log: log, catalog: s.Catalog()}
	for {
		_, err := s.sharedCheck(ctx, false)
		if ctx.Err() != nil || s.life.Err() != nil {
			return
		}
		changes.note(s.Catalog(), s.Status(), err)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		case <-s.life.Done():
			return
		}
	}
}

// changeLog logs each change once.
type changeLog struct {
	log     *slog.Logger
	catalog *catalog.Catalog
	status  Status
	problem string
}

func (l *changeLog) note(cat *catalog.Catalog, status Status, err error) {
	if cat != l.catalog {
		l.log.Info("loaded a new catalogue", "release", cat.Release, "functions", len(cat.Functions), "skipped", len(cat.Skipped))
	}
	if status.Maintenance != l.status.Maintenance || status.Upgrading != l.status.Upgrading {
		l.log.Info("Moodle's state changed", "maintenance", status.Maintenance, "upgrading", status.Upgrading)
	}
	var problem string
	if err != nil {
		problem = err.Error()
	}
	if problem != l.problem && err != nil {
		l.log.Warn("cannot keep up with Moodle", "error", err)
	} else if problem != l.problem {
		l.log.Info("up to date with Moodle again")
	}
	l.catalog, l.status, l.problem = cat, status, problem
}

// Refresh does now what [Site.Watch] does in time, and returns once every
// change made before the call is seen. Concurrent calls share one check. After
// an error the site goes on with its last good catalogue.
func (s *Site) Refresh(ctx context.Context) error {
	called := time.Now()
	for {
		// A check that was already under way may have looked too early.
		began, err := s.sharedCheck(ctx, true)
		if !began.Before(called) || ctx.Err() != nil {
			return err
		}
	}
}

// sharedCheck starts a check or joins the running one. It returns when that
// check began, or the zero time if it was not thorough.
func (s *Site) sharedCheck(ctx context.Context, thorough bool) (time.Time, error) {
	result := s.checks.DoChan("", func() (any, error) {
		var began time.Time
		if thorough {
			began = time.Now()
		}
		ctx, cancel := context.WithTimeout(s.life, checkTimeout)
		defer cancel()
		return began, s.check(ctx, thorough)
	})
	select {
	case r := <-result:
		return r.Val.(time.Time), r.Err
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
}

func (s *Site) check(ctx context.Context, thorough bool) error {
	st, err := s.readState(ctx)
	if err != nil {
		return err
	}
	was := s.Status()
	// After a failure, PHP is left alone until the next probe is due.
	changed := st.fingerprint != s.seen.fingerprint && was.CatalogErr == nil
	probe := s.php != nil && (thorough || changed || was.CLIMaintenance || was.Upgrading || time.Since(s.seen.probed) >= probeEvery)
	if probe {
		err = s.probe(ctx)
	}
	status := st.status(s.seen.facts)
	status.CatalogErr = was.CatalogErr
	switch {
	case err != nil:
		status.CatalogErr = keptCatalog(err)
	case status.CLIMaintenance || status.Upgrading:
		// What Moodle says of itself now may be half true.
	case s.source != nil && (s.php == nil || probe || was.CatalogErr == nil):
		// PHP may find that an upgrade or maintenance has begun since the last probe.
		switch err := s.update(ctx, st); {
		case errors.Is(err, introspect.ErrUpgradePending):
			status.Upgrading = true
		case errors.Is(err, introspect.ErrMaintenance):
			status.Maintenance, status.CLIMaintenance = true, true
		default:
			status.CatalogErr = err
		}
	}
	s.status.Store(&status)
	return status.CatalogErr
}

func (s *Site) probe(ctx context.Context) error {
	s.seen.probed = time.Now()
	found, err := s.php.facts(ctx)
	if err != nil {
		// A PHP that fails must not leave the site shut for good.
		s.seen.facts.CLIMaintenance, s.seen.facts.UpgradeDue = false, false
		return err
	}
	s.seen.facts = found
	return nil
}

// update changes the services before it swaps the catalogue, so that a function
// can be called as soon as it can be found.
func (s *Site) update(ctx context.Context, st state) error {
	cat := s.Catalog()
	if st.fingerprint != s.seen.fingerprint {
		var err error
		if cat, err = s.source.load(ctx, st.fingerprint); err != nil {
			return keptCatalog(err)
		}
	}
	err := s.maintain(ctx, cat)
	if err != nil {
		err = fmt.Errorf("updating Bedel's services in Moodle: %w", err)
	}
	s.catalog.Store(cat)
	s.seen.fingerprint = st.fingerprint
	return errors.Join(err, s.source.stale(cat, st))
}

func keptCatalog(cause error) error {
	return fmt.Errorf("keeping the last good catalogue: %w", cause)
}

// untidyQuery counts what would let a user get a token of their own for one of
// Bedel's services: a service opened up by hand, and an authorisation that has
// outlived its tokens, as happens when a password changes.
const untidyQuery = `SELECT
	(SELECT COUNT(*) FROM {external_services} WHERE id IN (?) AND (restrictedusers = 0 OR shortname IS NOT NULL)) +
	(SELECT COUNT(*) FROM {role_assignments} a WHERE a.component = ? AND a.itemid > 0 AND NOT EXISTS (
		SELECT 1 FROM {external_tokens} t WHERE t.userid = a.userid AND t.externalserviceid = a.itemid AND t.creatorid = ?))`

// maintain keeps the services that exist right. Unlike set-up it is not asked
// for, so it neither creates nor turns on anything.
func (s *Site) maintain(ctx context.Context, cat *catalog.Catalog) error {
	if s.php == nil {
		return nil
	}
	services, err := s.Services(ctx)
	if err != nil && !errors.Is(err, ErrNotSetUp) {
		return err
	}
	if len(services) == 0 {
		return nil
	}
	if cat == s.seen.synced {
		var untidy int
		err := s.DB.QueryRow(ctx, untidyQuery, slices.Collect(maps.Values(services)), Component, s.seen.facts.Guest).Scan(&untidy)
		if err != nil || untidy == 0 {
			return err
		}
	}
	if _, err := s.change(ctx, "maintain", cat, true); err != nil {
		return err
	}
	s.seen.synced = cat
	return nil
}
