package site

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Status is the state of a site.
type Status struct {
	// Maintenance is set in both kinds of maintenance mode. CLIMaintenance tells
	// the kind that also shuts out administrators, which only PHP can see.
	Maintenance, CLIMaintenance bool
	// Upgrading is set while an upgrade runs and, with PHP, while one is due.
	Upgrading bool
	// Multilang says that texts may hold several languages for a filter to pick from.
	Multilang bool
	// Location is the default time zone or, with ForcedLocation, everyone's.
	Location       *time.Location
	ForcedLocation bool
	// Forced holds what config.php puts over the database's values, for the few
	// settings that Bedel follows. Without PHP it is empty.
	Forced map[string]string
	// CatalogErr says why the catalogue or Bedel's services may be out of date.
	CatalogErr error
}

// UserLocation returns the time zone that Moodle uses for a user with that
// timezone setting.
func (s Status) UserLocation(timezone string) *time.Location {
	if !s.ForcedLocation {
		if own := location(timezone); own != nil {
			return own
		}
	}
	return s.Location
}

// locations saves reading a zone's file on every call.
var locations sync.Map

// location reads a timezone setting: a zone's name or, on accounts from old
// sites, hours from UTC. It returns nil for "99", which means none, and for
// anything unknown.
func location(setting string) *time.Location {
	if known, ok := locations.Load(setting); ok {
		return known.(*time.Location)
	}
	var loc *time.Location
	name := strings.TrimSpace(setting)
	if hours, err := strconv.ParseFloat(name, 64); err == nil {
		if math.Abs(hours) <= 14 {
			loc = time.FixedZone(fmt.Sprintf("UTC%+g", hours), int(hours*3600))
		}
	} else if name != "" && name != "Local" {
		loc, _ = time.LoadLocation(name)
	}
	locations.Store(setting, loc)
	return loc
}
