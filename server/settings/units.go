package settings

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

// Size is a number of bytes, written like "4 MiB".
type Size struct{ Bytes int64 }

func (s Size) String() string { return humanize.IBytes(uint64(s.Bytes)) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// The library skips commas, and would read "1,5 GiB" as 15.
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size: write it like 512 MiB", text)
	}
	s.Bytes = int64(n)
	return nil
}

// Duration is a length of time, written as [ParseDuration] reads it.
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = ParseDuration(string(text))
	return err
}

var (
	durationPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+?)s?$`)
	durationUnits   = map[string]time.Duration{
		"sec": time.Second, "second": time.Second, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
		"month": 30 * day, "y": 365 * day, "year": 365 * day,
	}
)

// ErrMinutesOrMonths matches the error for a length of time such as "6m".
var ErrMinutesOrMonths = errors.New("could mean minutes or months")

// ParseDuration reads a positive length of time: "90d", "2 weeks", "1h30m".
// It refuses "6m", which as a retention or a key's life usually means months.
func ParseDuration(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	m := durationPattern.FindStringSubmatch(clean)
	if m != nil && m[2] == "m" && strings.HasSuffix(clean, "m") {
		return 0, fmt.Errorf("%q %w: write %smin or %[3]smonths", text, ErrMinutesOrMonths, m[1])
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(clean, " ", "")); err == nil && d > 0 {
		return d, nil
	}
	if m != nil {
		count, _ := strconv.ParseFloat(m[1], 64)
		if d := count * float64(durationUnits[m[2]]); d >= 1 && d < math.MaxInt64 {
			return time.Duration(d), nil
		}
	}
	return 0, fmt.Errorf("%q is not a length of time: write it like 30min, 24h or 90d", text)
}
