package writes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
)

const listParticipants = "mod_assign_list_participants"

// class is an assignment as one of its graders sees it.
type class struct {
	id int64
	assignSettings
	// students are those whom the user may grade: "Ana Ruiz (user 7)", or under
	// blind marking "Participant 12" alone.
	students map[int64]string
	scale    []string
}

type assignSettings struct {
	Name                   string
	Course, MaxGrade       int64
	Teams                  bool
	TeamGrouping           int64
	Workflow, Blind        bool
	Reopen                 string
	MaxAttempts            int64
	Comments, AdvancedForm int64
}

// classOf asks Moodle whom the user may grade, which it refuses to tell anyone
// but a grader.
func classOf(ctx context.Context, c *gateway.Call, id int64) (*class, error) {
	return gateway.Once(c, fmt.Sprint("class ", id), func() (*class, error) {
		k := &class{id: id, students: map[int64]string{}}
		students, err := fast.Participants(ctx, c, id, 0)
		if err != nil {
			return nil, wrongID(err, "there is no assignment %d: give the id from mod_assign_get_assignments, not the cmid", id)
		}
		k.assignSettings, err = queryOne[assignSettings](ctx, c, `
			SELECT a.name, a.course, a.grade, a.teamsubmission, a.teamsubmissiongroupingid, a.markingworkflow,
				CASE WHEN a.revealidentities = 0 THEN a.blindmarking ELSE 0 END, a.attemptreopenmethod, a.maxattempts,
				(SELECT COUNT(*) FROM {assign_plugin_config} s WHERE s.assignment = a.id
					AND s.subtype = 'assignfeedback' AND s.plugin = 'comments' AND s.name = 'enabled' AND s.value = '1'),
				(SELECT COUNT(*) FROM {context} x JOIN {grading_areas} r ON r.contextid = x.id
					JOIN {grading_definitions} d ON d.areaid = r.id AND d.method = r.activemethod AND d.status = 20
					WHERE x.contextlevel = 70 AND x.instanceid = cm.id)
			FROM {assign} a JOIN {course_modules} cm ON cm.instance = a.id JOIN {modules} m ON m.id = cm.module AND m.name = 'assign'
			WHERE a.id = ?`, id)
		for _, student := range students {
			if k.students[student.ID] = student.FullName; !k.Blind {
				k.students[student.ID] += fmt.Sprintf(" (user %d)", student.ID)
			}
		}
		if err == nil && k.MaxGrade < 0 {
			k.scale, err = scaleOf(ctx, c, -k.MaxGrade)
		}
		return k, err
	})
}

func scaleOf(ctx context.Context, c *gateway.Call, id int64) ([]string, error) {
	list, err := queryOne[string](ctx, c, `SELECT scale FROM {scale} WHERE id = ?`, id)
	return each(strings.Split(list, ","), strings.TrimSpace), err
}

// things makes a thing for each of the refs that is a student of the class.
func (k *class) things(refs []gateway.Ref, cells func(gateway.Ref) []gateway.Cell) map[gateway.Ref]gateway.Thing {
	things := make(map[gateway.Ref]gateway.Thing, len(refs))
	for _, ref := range refs {
		if name, ok := k.students[ref.ID]; ok {
			things[ref] = gateway.Thing{Name: name, Within: k.Name, Cells: cells(ref)}
		}
	}
	return things
}

// admit refuses a user who is not in the class, or whom the call has named before.
func (k *class) admit(p *gateway.Plan, ref gateway.Ref, named map[int64]bool) bool {
	_, ok := k.students[ref.ID]
	switch {
	case !ok:
		p.Refuse(ref, "user %d is not an active student whom you can grade in %s: %s lists them", ref.ID, k.Name, listParticipants)
	case named[ref.ID]:
		p.Refuse(ref, "the call has two rows for this student or their team, and only the last would count")
		return false
	}
	named[ref.ID] = true
	return ok
}

// teams returns each student's team: their one group in the assignment's
// grouping, or else 0, the default team.
func (k *class) teams(ctx context.Context, c *gateway.Call) (map[int64]int64, error) {
	if !k.Teams {
		return nil, nil
	}
	return gateway.Once(c, fmt.Sprint("teams ", k.id), func() (map[int64]int64, error) {
		type member struct{ User, Group int64 }
		members, err := query[member](ctx, c, `SELECT m.userid, MIN(g.id) FROM {groups} g JOIN {groups_members} m ON m.groupid = g.id
			WHERE g.courseid = ? AND g.participation = 1 AND (? = 0 OR g.id IN (SELECT groupid FROM {groupings_groups} WHERE groupingid = ?))
			GROUP BY m.userid HAVING COUNT(*) = 1`, k.Course, k.TeamGrouping, k.TeamGrouping)
		teams := map[int64]int64{}
		for _, m := range members {
			teams[m.User] = m.Group
		}
		return teams, err
	})
}

// latestAttempts returns the number of each user's latest attempt, from 0.
func (k *class) latestAttempts(ctx context.Context, c *gateway.Call, users []int64) (map[int64]int64, error) {
	teams, err := k.teams(ctx, c)
	if err != nil {
		return nil, err
	}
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
			latest[user] = attempts[owner{Team: teams[user]}].Number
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
