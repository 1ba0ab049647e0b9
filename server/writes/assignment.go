package writes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/shape"
)

const listParticipants = "mod_assign_list_participants"

// Class is an assignment as one of its graders sees it. A request shares one, so
// it is only to be read.
type Class struct {
	id int64
	assignSettings
	// Students are those whom the user may grade, by user id.
	Students map[int64]Student
	// Scale is nil for an assignment that is graded in points.
	Scale []string
	// numbers are the users' participant numbers, and numbered is the reverse.
	numbers, numbered map[int64]int64
}

// Student is a member of a [Class].
type Student struct {
	// Name is "Ana Ruiz", or under blind marking "Participant 12".
	Name string
	// Team is 0 for the default team, and without team submissions.
	Team int64
}

type assignSettings struct {
	Name                      string
	Course, MaxGrade          int64
	Teams                     bool
	Workflow, Numbered, Blind bool
	Reopen                    string
	MaxAttempts               int64
	Comments, AdvancedForm    int64
}

// ClassOf asks Moodle whom the user may grade, which it refuses to tell anyone
// but a grader.
func ClassOf(ctx context.Context, c *gateway.Call, id int64) (*Class, error) {
	return gateway.Once(c, fmt.Sprint("class ", id), func() (*Class, error) {
		k := &Class{id: id, Students: map[int64]Student{}}
		students, err := fast.Participants(ctx, c, id, 0)
		if err != nil {
			return nil, wrongID(err, "there is no assignment %d: give the id from mod_assign_get_assignments, not the cmid", id)
		}
		k.assignSettings, err = queryOne[assignSettings](ctx, c, `
			SELECT a.name, a.course, a.grade, a.teamsubmission, a.markingworkflow, a.blindmarking,
				CASE WHEN a.revealidentities = 0 THEN a.blindmarking ELSE 0 END, a.attemptreopenmethod, a.maxattempts,
				(SELECT COUNT(*) FROM {assign_plugin_config} s WHERE s.assignment = a.id
					AND s.subtype = 'assignfeedback' AND s.plugin = 'comments' AND s.name = 'enabled' AND s.value = '1'),
				(SELECT COUNT(*) FROM {context} x JOIN {grading_areas} r ON r.contextid = x.id
					JOIN {grading_definitions} d ON d.areaid = r.id AND d.method = r.activemethod AND d.status = 20
					WHERE x.contextlevel = 70 AND x.instanceid = cm.id)
			FROM {assign} a JOIN {course_modules} cm ON cm.instance = a.id JOIN {modules} m ON m.id = cm.module AND m.name = 'assign'
			WHERE a.id = ?`, id)
		for _, student := range students {
			name := student.FullName
			if k.Blind { // Moodle adds the real name in brackets for those who may know it.
				name, _, _ = strings.Cut(name, " (")
			}
			k.Students[student.ID] = Student{name, student.GroupID}
		}
		if err == nil && k.Numbered {
			err = k.readNumbers(ctx, c)
		}
		if err == nil && k.MaxGrade < 0 {
			k.Scale, err = ScaleOf(ctx, c, -k.MaxGrade)
		}
		return k, err
	})
}

// ScaleOf returns the items of a scale, lowest first, in the user's language.
func ScaleOf(ctx context.Context, c *gateway.Call, id int64) ([]string, error) {
	list, err := queryOne[string](ctx, c, `SELECT scale FROM {scale} WHERE id = ?`, id)
	return each(strings.Split(list, ","), func(item string) string {
		return shape.Name(strings.TrimSpace(item), c.Session.Token.Lang)
	}), err
}

// things makes a thing for each of the refs that is a student of the class.
func (k *Class) things(refs []gateway.Ref, cells func(user, attempt int64) []gateway.Cell) map[gateway.Ref]gateway.Thing {
	things := make(map[gateway.Ref]gateway.Thing, len(refs))
	for _, ref := range refs {
		user := k.UserOf(ref)
		student, ok := k.Students[user]
		if !ok {
			continue
		}
		if !k.Blind {
			student.Name += fmt.Sprintf(" (user %d)", user)
		}
		things[ref] = gateway.Thing{Name: student.Name, Within: k.Name, Cells: append(cells(user, ref.Part), fact(userField, integer(user)))}
	}
	return things
}

// admit refuses a user who is not in the class, or whom the call has named before.
func (k *Class) admit(p *gateway.Plan, ref gateway.Ref, named map[int64]bool) bool {
	user := k.UserOf(ref)
	_, ok := k.Students[user]
	switch {
	case !ok:
		p.Refuse(ref, "user %d is not an active student whom you can grade in %s: %s lists them", user, k.Name, listParticipants)
	case named[user]:
		p.Refuse(ref, "the call has two rows for this student or their team, and only the last would count")
		return false
	}
	named[user] = true
	return ok
}

// LatestAttempts returns the number of each user's latest attempt, from 0.
func (k *Class) LatestAttempts(ctx context.Context, c *gateway.Call, users []int64) (map[int64]int64, error) {
	type owner struct{ User, Team int64 }
	type attempt struct{ User, Team, Number int64 }
	owners := users
	if k.Teams {
		owners = []int64{0}
	}
	attempts, err := queryMap(ctx, c, func(a attempt) owner { return owner{a.User, a.Team} },
		`SELECT userid, groupid, MAX(attemptnumber) FROM {assign_submission} WHERE assignment = ? AND userid IN (?) GROUP BY userid, groupid`, k.id, owners)
	latest := make(map[int64]int64, len(users))
	for _, user := range users {
		if latest[user] = attempts[owner{User: user}].Number; k.Teams {
			latest[user] = attempts[owner{Team: k.Students[user].Team}].Number
		}
	}
	return latest, err
}

var workflowStates = []string{"notmarked", "inmarking", "readyforreview", "inreview", "readyforrelease", "released"}

func checkWorkflowState(p *gateway.Plan, ref gateway.Ref, state string) {
	if state != "" && !p.Undoing && !slices.Contains(workflowStates, state) {
		p.Refuse(ref, "Moodle would store the unknown workflowstate %q: use one of %s", state, strings.Join(workflowStates, ", "))
	}
}
