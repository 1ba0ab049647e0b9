// Package site is Bedel's link to one Moodle: its catalogue, REST server,
// database and state, and the changes that Bedel makes through Moodle's PHP API.
package site

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Admin makes the changes in Moodle that keys need.
type Admin interface {
	// MintToken makes a new token for the user on one of Bedel's services. It
	// also authorises the user there and grants webservice/rest:use.
	MintToken(ctx context.Context, userID, serviceID int64, name string) (Token, error)
	// GrantREST grants webservice/rest:use, for a key made from a given token.
	GrantREST(ctx context.Context, userID int64) error
	// DeleteToken deletes that minted token and no other. With the user's last
	// one goes what it needed. A token that is already gone is no error.
	DeleteToken(ctx context.Context, t Token) error
}

// Token is a Moodle token that Bedel minted.
type Token struct {
	ID     int64
	Secret string
}

// String leaves out the secret.
func (t Token) String() string { return fmt.Sprintf("Moodle token %d", t.ID) }

// Site is one Moodle. It is safe for concurrent use.
type Site struct {
	// URL is Moodle's wwwroot.
	URL string
	// REST holds no token.
	REST *rest.Client
	DB   *moodledb.DB
	// Admin is nil without PHP.
	Admin Admin

	php    *phpAdmin // Nil without PHP.
	source source    // Nil for a catalogue that never changes.
	review func(*catalog.Catalog) []catalog.Entry

	catalog atomic.Pointer[catalog.Catalog]
	status  atomic.Pointer[Status]

	// checks lets one check run at a time, and so guards seen.
	checks singleflight.Group
	seen   seen
	// life outlasts the callers that share a check, and ends at Close.
	life context.Context
	end  context.CancelFunc
}

// New returns a site made of ready parts, whose catalogue never changes. Its
// status is that of an open site in UTC until [Site.Refresh] has read {config}.
func New(url string, client *rest.Client, db *moodledb.DB, admin Admin, cat *catalog.Catalog) *Site {
	s := &Site{URL: url, REST: client, DB: db, Admin: admin, review: (*catalog.Catalog).Entries}
	s.life, s.end = context.WithCancel(context.Background())
	s.catalog.Store(cat)
	s.status.Store(&Status{Location: time.UTC})
	return s
}

// Catalog returns the current catalogue. The pointer changes after an upgrade.
func (s *Site) Catalog() *catalog.Catalog { return s.catalog.Load() }

// Entries returns a catalogue's functions as [Config.Review] judges them.
func (s *Site) Entries(cat *catalog.Catalog) []catalog.Entry { return s.review(cat) }

// Status returns the site's state at the last check.
func (s *Site) Status() Status { return *s.status.Load() }

// Close stops a running check and closes the connections.
func (s *Site) Close() error {
	s.end()
	if s.REST != nil {
		s.REST.CloseIdleConnections()
	}
	return s.DB.Close()
}

// Component is the name under which Bedel keeps its records in Moodle's
// {config_plugins}. No plugin of that name is installed.
const Component = "local_bedel"

// ServiceSetting names the setting of [Component] that holds the id of a role's
// service.
func ServiceSetting(role catalog.Role) string { return "service_" + role.String() }

// ErrNotSetUp matches the error of a site that lacks any of Bedel's services.
var ErrNotSetUp = errors.New("run `bedel serve --moodle DIR` once to set Moodle up")

// Services returns the ids of Bedel's six services. If some are missing, it
// returns the others with an error that matches [ErrNotSetUp].
func (s *Site) Services(ctx context.Context) (map[catalog.Role]int64, error) {
	settings, err := s.DB.PluginSettings(ctx, Component)
	if err != nil {
		return nil, err
	}
	roles := map[int64]catalog.Role{}
	var recorded []int64
	for _, role := range catalog.Roles {
		if id, err := strconv.ParseInt(settings[ServiceSetting(role)], 10, 64); err == nil {
			roles[id], recorded = role, append(recorded, id)
		}
	}
	existing, err := moodledb.Collect(ctx, s.DB, moodledb.Column[int64], "SELECT id FROM {external_services} WHERE id IN (?)", recorded)
	if err != nil {
		return nil, err
	}
	services := map[catalog.Role]int64{}
	for _, id := range existing {
		services[roles[id]] = id
	}
	var missing []string
	for _, role := range catalog.Roles {
		if services[role] == 0 {
			missing = append(missing, role.String())
		}
	}
	if missing != nil {
		return services, fmt.Errorf("this Moodle lacks Bedel's service for %s: %w", strings.Join(missing, ", "), ErrNotSetUp)
	}
	return services, nil
}
