package moodletest

import (
	"context"
	"fmt"
	"testing"
)

// The reference school's class sizes.
const (
	SmallClass = 30
	LargeClass = 1000
)

// School is the reference school: one editing teacher, "teacher", in eight
// courses of ten sections. Its students are "student1", "student2" and so on.
//
// About 80% of a class have submitted each assignment. Assignments are due a
// week apart; the first two of each course were due before the day of seeding
// and are graded. About 4% of a class have never opened the course, and 12% not
// in the 14 days before seeding. Who they are is the same on every site.
type School struct {
	Teacher int64
	// Large has 10 assignments, 60 pages and 50 discussions.
	Large SchoolCourse
	// Small holds seven courses with the first 30 students, 5 assignments,
	// 10 pages and 5 discussions each.
	Small []SchoolCourse
}

// SchoolCourse is one course of a [School]. Its lists are oldest first.
type SchoolCourse struct {
	ID                  int64
	ShortName, FullName string
	// Students holds user ids: Students[0] is student1.
	Students           []int64
	Assignments, Pages []Activity
	Forum              Activity
	Discussions        []int64
}

// Activity is an activity's instance id, course module id and name.
type Activity struct {
	ID, CMID int64
	Name     string
}

// School returns the reference school, seeding it if the site has none.
func (s *Site) School(t testing.TB) School {
	t.Helper()
	return s.SchoolOf(t, LargeClass)
}

// SchoolOf is [Site.School] with a large course of another size. That course is
// added beside any other large one, with the same teacher.
func (s *Site) SchoolOf(t testing.TB, students int) School {
	t.Helper()
	school, err := s.SeedSchool(t.Context(), students)
	if err != nil {
		t.Fatal(err)
	}
	return school
}

// SeedSchool is [Site.SchoolOf] for programs.
func (s *Site) SeedSchool(ctx context.Context, students int) (School, error) {
	if students < SmallClass {
		return School{}, fmt.Errorf("the large course needs at least %d students, not %d", SmallClass, students)
	}
	large := "BIO101"
	if students != LargeClass {
		large = fmt.Sprintf("BIO101-%d", students)
	}
	var school School
	input := map[string]any{"large": large, "students": students, "password": Password}
	if err := s.PHP.Run(ctx, script("seeding", "school_text", "school"), input, &school); err != nil {
		return School{}, fmt.Errorf("seeding the reference school: %w", err)
	}
	return school, nil
}
