package shape

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAddDaysKeepsLocalTimes(t *testing.T) {
	var zones []*time.Location
	for _, name := range []string{"UTC", "Europe/Madrid", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		zones = append(zones, zone)
	}
	wall := func(t time.Time) time.Time {
		_, offset := t.Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	rapid.Check(t, func(t *rapid.T) {
		// Land near a change of the clocks, where there is one.
		near := time.Unix(rapid.Int64Range(1.6e9, 2e9).Draw(t, "near"), 0).In(rapid.SampledFrom(zones).Draw(t, "zone"))
		if change, _ := near.ZoneBounds(); !change.IsZero() {
			near = change
		}
		days := rapid.IntRange(-400, 400).Draw(t, "days")
		for minutes := -150; minutes <= 150; minutes += 10 {
			from := near.Add(time.Duration(minutes-days*24*60) * time.Minute)
			want := wall(from).AddDate(0, 0, days)
			got, exact := AddDays(from, days)
			if exact && !wall(got).Equal(want) || !exact && (!wall(got).After(want) || !wall(got.Add(-time.Second)).Before(want)) {
				t.Fatalf("%v and %d days gives %v, exact: %v", from, days, got, exact)
			}
		}
	})
}
