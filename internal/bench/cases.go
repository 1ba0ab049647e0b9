package main

import (
	"context"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// A job is a call or a task, done both ways. Each side has a jq program that
// draws the answer from its result, and the two must give the same outputs.
type job struct {
	name                      string
	direct                    func(context.Context, passThrough, *trial) (any, error)
	bedel                     func(context.Context, mcpClient, *trial) (any, error)
	directAnswer, bedelAnswer string
	// empty marks the call whose answer is nothing.
	empty bool
	// grows marks a job whose data is in proportion to the large class.
	grows bool
}

func direct(function string, arguments args) func(context.Context, passThrough, *trial) (any, error) {
	return func(ctx context.Context, p passThrough, t *trial) (any, error) {
		return p.call(ctx, t, function, arguments)
	}
}

func tool(name string, arguments args) func(context.Context, mcpClient, *trial) (any, error) {
	return func(ctx context.Context, m mcpClient, t *trial) (any, error) { return m.call(ctx, t, name, arguments) }
}

func builtin(name string, arguments args) func(context.Context, mcpClient, *trial) (any, error) {
	return tool("moodle_run_tool", args{"name": name, "arguments": arguments})
}

func call(name, function string, arguments args, directAnswer, bedelAnswer string) job {
	return job{name: name, direct: direct(function, arguments), bedel: tool(function, arguments), directAnswer: directAnswer, bedelAnswer: bedelAnswer}
}

func (j job) growing() job {
	j.grows = true
	return j
}

const (
	contents    = "core_course_get_contents"
	people      = "core_enrol_get_enrolled_users"
	grades      = "gradereport_user_get_grade_items"
	calendar    = "core_calendar_get_calendar_events"
	assignments = "mod_assign_get_assignments"
	discussions = "mod_forum_get_forum_discussions"

	outline  = `.[] | [.id, .name, [.modules[]? | [.id, .modname, .name]]]`
	students = `.[] | select(any(.roles[]; .shortname == "student"))`
)

func courseIDs(courses ...moodletest.SchoolCourse) (ids []any) {
	for _, c := range courses {
		ids = append(ids, c.ID)
	}
	return ids
}

func everyCalendar(s moodletest.School) args {
	return args{"events": args{"courseids": append(courseIDs(s.Small...), s.Large.ID)}}
}

// calls are single functions with default arguments, and Bedel's default view.
func calls(s moodletest.School) []job {
	small, large := args{"courseid": s.Small[0].ID}, args{"courseid": s.Large.ID}
	const (
		site        = `[.userid, .username, .sitename, .release]`
		courses     = `.[] | [.id, .shortname, .enrolledusercount]`
		roster      = `.[] | [.id, .fullname, .email, [.roles[].shortname]]`
		rosterView  = `.[] | [.id, .fullname, .email, ([."roles.shortname"] | flatten)]`
		gradeItems  = `.usergrades[] | [.userid, .userfullname, (.gradeitems[] | select(.graderaw) | {(.itemname // "Course total"): .graderaw})] | .[:2] + [.[2:] | add // {}]`
		gradeTable  = `.[] | [.userid, .student, del(.userid, .student, ."Course total max", ."Course total %")]`
		events      = `.events[] | [.id, .courseid, .name]`
		assigned    = `.courses[] | [.id, [.assignments[] | [.id, .cmid, .name]]]`
		forumTopics = `.discussions[] | [.discussion, .name, .userfullname]`
	)
	groups := call("groups (none)", "core_group_get_course_groups", small, ".[]", ".[]")
	groups.empty = true
	return []job{
		call("site info", "core_webservice_get_site_info", args{}, site, site),
		call("my courses", "core_enrol_get_users_courses", args{"userid": s.Teacher}, courses, courses),
		call("contents, small", contents, small, outline, outline),
		call("contents, large", contents, large, outline, outline),
		call("participants, small", people, small, roster, rosterView),
		call("participants, large", people, large, roster, rosterView).growing(),
		call("class grades, small", grades, small, gradeItems, gradeTable),
		call("class grades, large", grades, large, gradeItems, gradeTable).growing(),
		call("calendar, eight courses", calendar, everyCalendar(s), events, events),
		call("all assignments", assignments, args{}, assigned, assigned),
		call("50 discussions", discussions, args{"forumid": s.Large.Forum.ID}, forumTopics, forumTopics),
		groups,
	}
}

// tasks are a teacher's questions. Pass-through makes the fewest calls with
// default arguments that answer each. Both sides start with the ids.
func tasks(s moodletest.School) []job {
	large, first := args{"courseid": s.Large.ID}, s.Large.Assignments[0]
	var eachSmall []any
	for _, id := range courseIDs(s.Small...) {
		eachSmall = append(eachSmall, args{"courseid": id})
	}
	const tenLatest = `.discussions[:10] | to_entries[] | [.key, .value.discussion, .value.name]`
	return []job{
		{
			name: "1. Who has not submitted", grows: true,
			direct:       direct("mod_assign_list_participants", args{"assignid": first.ID, "groupid": 0, "filter": ""}),
			directAnswer: `.[] | select(.submitted | not) | [.id, .fullname]`,
			bedel:        builtin("moodle_missing_submissions", args{"courseid": s.Large.ID, "cmid": first.CMID}),
			bedelAnswer:  `.assignments[].who[] | [.userid, .name]`,
		},
		{
			name: "2. What is missing in seven courses",
			direct: func(ctx context.Context, p passThrough, t *trial) (any, error) {
				return overdueWork(ctx, p, t, s.Small)
			},
			directAnswer: `.[] | .id as $id | [.submissions[]? | select(.status == "submitted") | .userid] as $done
				| .people | ` + students + ` | select(.id | IN($done[]) | not) | [$id, .id]`,
			bedel:       tool("moodle_run_tool", args{"name": "moodle_missing_submissions", "each": eachSmall}),
			bedelAnswer: `.each[].result.assignments[] | .assignid as $id | .who[]? | [$id, .userid]`,
		},
		{
			name: "3. Who is below 50%", grows: true,
			direct:       direct(grades, large),
			directAnswer: `.usergrades[] | select(any(.gradeitems[]; .itemtype == "course" and .graderaw and .graderaw < .grademax / 2)) | [.userid, .userfullname]`,
			bedel:        builtin("moodle_grade_summary", args{"courseid": s.Large.ID, "below": 50}),
			bedelAnswer:  `.items[].who[] | [.userid, .name]`,
		},
		{
			name: "4. Names and emails as a spreadsheet", grows: true,
			direct: direct(people, large), directAnswer: students + ` | [.fullname, .email]`,
			bedel: func(ctx context.Context, m mcpClient, t *trial) (any, error) {
				export := builtin("moodle_export_csv", args{
					"name": people, "arguments": large, "select": []string{"fullname", "email", "roles.shortname"},
					"jq": `map(select(any(.roles[]; .shortname == "student")) | {fullname, email})`,
				})
				if _, err := export(ctx, m, t); err != nil {
					return nil, err
				}
				return t.download(ctx)
			},
			bedelAnswer: `.[] | [.fullname, .email]`,
		},
		{
			name: "5. Who has been away for 14 days", grows: true,
			direct: direct(people, large), directAnswer: students + ` | select(.lastcourseaccess <= now - 14 * 86400) | [.id, .fullname]`,
			bedel: builtin("moodle_inactive_students", large), bedelAnswer: `.courses[] | .never_opened[], .away[] | [.userid, .name]`,
		},
		{
			name:         "6. What is due in 14 days",
			direct:       direct(calendar, everyCalendar(s)),
			directAnswer: `.events[] | select(.eventtype == "due" and .timestart >= now and .timestart <= now + 14 * 86400) | [.courseid, .name]`,
			bedel:        builtin("moodle_upcoming_deadlines", args{}), bedelAnswer: `.deadlines[] | [.courseid, .name]`,
		},
		call("7. The course outline", contents, large, outline, outline),
		{
			name:   "8. The ten latest discussions",
			direct: direct(discussions, args{"forumid": s.Large.Forum.ID}), directAnswer: tenLatest,
			bedel: tool(discussions, args{"forumid": s.Large.Forum.ID, "page": 0, "perpage": 10}), bedelAnswer: tenLatest,
		},
	}
}

// overdueWork returns each overdue assignment with its submissions and its
// course's people, in two calls and one for each course.
func overdueWork(ctx context.Context, p passThrough, t *trial, courses []moodletest.SchoolCourse) (any, error) {
	found, err := p.call(ctx, t, assignments, args{"courseids": courseIDs(courses...)})
	if err != nil {
		return nil, err
	}
	var overdue, ids []any
	byID := map[any]args{}
	for _, course := range found.(args)["courses"].([]any) {
		enrolled, err := p.call(ctx, t, people, args{"courseid": int64(course.(args)["id"].(float64))})
		if err != nil {
			return nil, err
		}
		for _, entry := range course.(args)["assignments"].([]any) {
			if a := entry.(args); a["duedate"].(float64) < float64(time.Now().Unix()) {
				a["people"], byID[a["id"]] = enrolled, a
				overdue, ids = append(overdue, a), append(ids, int64(a["id"].(float64)))
			}
		}
	}
	handedIn, err := p.call(ctx, t, "mod_assign_get_submissions", args{"assignmentids": ids})
	if err != nil {
		return nil, err
	}
	for _, a := range handedIn.(args)["assignments"].([]any) {
		byID[a.(args)["assignmentid"]]["submissions"] = a.(args)["submissions"]
	}
	return overdue, nil
}
