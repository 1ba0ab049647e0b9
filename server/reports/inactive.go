package reports

import (
	"cmp"
	"context"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

var inactiveStudents = report(gateway.Tool[inactiveArgs, inactiveResult]{
	Name:    "moodle_inactive_students",
	Summary: "List the students who have not opened a course for some days, or never have",
	Role:    catalog.Teacher,
	Needs:   []string{"core_enrol_get_enrolled_users"},
	Run:     runInactive,
})

type inactiveArgs struct {
	selection
	Days *int64 `json:"days,omitempty" doc:"Away for at least this many days. Default 14."`
}

type inactiveResult struct {
	coverage
	Days    int64         `json:"days"`
	Courses []inactiveRow `json:"courses"`
}

type inactiveRow struct {
	courseRef
	Students int           `json:"students"`
	Inactive int           `json:"inactive" doc:"Those who never opened it and those who are away"`
	Never    []person      `json:"never_opened,omitempty"`
	Away     []awayStudent `json:"away,omitempty" doc:"Longest first"`
	Note     string        `json:"note,omitempty"`
}

type awayStudent struct {
	person
	Days int64 `json:"days" doc:"Whole days since they last opened the course"`
}

func runInactive(ctx context.Context, c *gateway.Call, args inactiveArgs) (result inactiveResult, err error) {
	limit, err := span(args.Days, 14)
	if err != nil {
		return result, err
	}
	result.Days = limit / day
	result.Courses, result.coverage, err = cover(ctx, c, args.selection, 0, func(ctx context.Context, k *course) ([]inactiveRow, error) {
		if err := k.requireClass(); err != nil {
			return nil, err
		}
		students, err := k.roster(ctx, rosterQuery{lastAccess: true})
		if err != nil {
			return nil, err
		}
		row := inactiveRow{courseRef: k.courseRef, Students: len(students), Note: k.whyQuiet()}
		for _, s := range students {
			switch {
			case s.lastAccess == nil:
				return nil, denial("the site does not show you when students last opened a course")
			case *s.lastAccess == 0:
				row.Never = append(row.Never, s.person)
			case k.now-*s.lastAccess >= limit:
				row.Away = append(row.Away, awayStudent{s.person, (k.now - *s.lastAccess) / day})
			}
		}
		slices.SortStableFunc(row.Away, func(a, b awayStudent) int { return cmp.Compare(b.Days, a.Days) })
		row.Inactive = len(row.Never) + len(row.Away)
		return []inactiveRow{row}, nil
	})
	return result, err
}

// whyQuiet returns the reason, if there is one, to expect no visits.
func (k *course) whyQuiet() string {
	switch {
	case k.hidden:
		return noteHidden
	case k.start > k.now:
		return "the course has not started"
	case within(k.end, 0, k.now):
		return "the course has ended"
	}
	return ""
}
