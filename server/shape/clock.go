package shape

import "time"

// maxTimestamp is the last second of the year 9999 in every zone.
const maxTimestamp = 253402300799 - 24*60*60

// clock writes timestamps in one zone.
type clock struct {
	loc *time.Location
	// local is true if the zone has a name that a reader would know, so that
	// times can go without an offset.
	local bool
	// used is true once a time has gone without one.
	used bool
	// spaced puts a space for the T, so that spreadsheets read a time as one.
	spaced bool
}

func newClock(loc *time.Location) clock {
	if loc == nil {
		loc = time.UTC
	}
	return clock{loc: loc, local: loc.String() != "" && loc != time.Local}
}

// brief returns a timestamp in ISO 8601, without seconds that are zero, and
// without an offset unless the clocks show that time twice. [Dates] reads it
// back exactly. Moodle's 0 means unset and gives nil.
func (c *clock) brief(timestamp int64) any {
	if timestamp <= 0 || timestamp > maxTimestamp {
		return c.full(timestamp)
	}
	t := time.Unix(timestamp, 0).In(c.loc)
	layout := "2006-01-02T15:04"
	if t.Second() != 0 {
		layout = "2006-01-02T15:04:05"
	}
	if c.spaced {
		layout = time.DateTime
	}
	if !c.local || repeated(t) {
		return t.Format(layout + "Z07:00")
	}
	c.used = true
	return t.Format(layout)
}

// full returns a timestamp in RFC 3339. A number that is no date stays a number.
func (c *clock) full(timestamp int64) any {
	switch {
	case timestamp == 0:
		return nil
	case timestamp < 0 || timestamp > maxTimestamp:
		return timestamp
	}
	return time.Unix(timestamp, 0).In(c.loc).Format(time.RFC3339)
}

// repeated reports whether the clocks show t's time twice because they go back.
func repeated(t time.Time) bool {
	_, offset := t.Zone()
	return len(occurrences(t.Add(time.Duration(offset)*time.Second), t.Location())) > 1
}
