package moodletest

import (
	"maps"
	"slices"
	"testing"
)

// Snapshot holds a checksum for each table, by its name without the prefix.
//
// What Moodle touches on any visit has checksums of its own, such as
// "user.lastaccess", "course.cacherev" and "user_preferences.logins", so that a
// test can excuse it without excusing a whole table.
type Snapshot map[string]string

// Snapshot takes a snapshot of the whole database.
func (s *Site) Snapshot(t testing.TB) Snapshot {
	t.Helper()
	var snapshot Snapshot
	s.Run(t, script("checksum", "snapshot"), nil, &snapshot)
	return snapshot
}

// Fingerprint takes a snapshot of the rows that belong to one course: those
// that refer to it, its contexts or its activities, directly or through other
// such rows. Logs and access times are left out.
func (s *Site) Fingerprint(t testing.TB, c Course) Snapshot {
	t.Helper()
	var snapshot Snapshot
	s.Run(t, script("checksum", "fingerprint"), map[string]int64{"course": c.ID("course")}, &snapshot)
	return snapshot
}

// Changed lists, in order, the names whose checksums differ in a later snapshot.
func (s Snapshot) Changed(later Snapshot) []string {
	both := Snapshot{}
	maps.Copy(both, s)
	maps.Copy(both, later)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return s[name] == later[name] })
}
