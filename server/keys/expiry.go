package keys

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/settings"
)

// DefaultExpiry is the life of a key for which none is chosen.
const DefaultExpiry = "90d"

// ParseExpiry reads a length of time from now ("90d"), the last day that a key
// works ("2027-06-30", in now's zone), an RFC 3339 time, or "never", which
// gives the zero time.
func ParseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "never") {
		return time.Time{}, nil
	}
	if d, err := settings.ParseDuration(text); err == nil {
		return now.Add(d), nil
	} else if errors.Is(err, settings.ErrMinutesOrMonths) {
		return time.Time{}, inField("expires", err)
	}
	// Programs write an unset time as the zero one, which must not pass for "never".
	if day, err := time.ParseInLocation("2006-1-2", strings.ReplaceAll(text, "/", "-"), now.Location()); err == nil && day.Year() > 1 {
		return day.AddDate(0, 0, 1), nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil && t.Year() > 1 {
		return t, nil
	}
	return time.Time{}, inField("expires", fmt.Errorf("%q is not an expiry: write 90d, 12h, a date as 2027-06-30, or never", text))
}

// OptionalExpiry is [ParseExpiry] for a change, where no text gives nil.
func OptionalExpiry(text string, now time.Time) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	expires, err := ParseExpiry(text, now)
	return &expires, err
}

// checkExpiry returns the expiry in whole seconds, as the JWT holds it.
func checkExpiry(expires time.Time) (time.Time, error) {
	if expires.IsZero() || expires.After(forever) {
		return time.Time{}, nil
	}
	if !expires.After(time.Now()) {
		return expires, inField("expires", fmt.Errorf("%s is in the past", expires.Format(time.RFC3339)))
	}
	return expires.Truncate(time.Second).UTC(), nil
}
