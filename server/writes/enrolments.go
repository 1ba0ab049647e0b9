package writes

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getEnrolled  = "core_enrol_get_enrolled_users"
	enrolUsers   = "enrol_manual_enrol_users"
	unenrolUsers = "enrol_manual_unenrol_users"

	enrolledField = "enrolled manually"
	rolesField    = "roles"
	otherField    = "other enrolments"
	stakeField    = "groups and grades"
)

// enrolments are the manual enrolment and the roles of the user ID in the course In.
var enrolments = &gateway.Kind{Name: "enrolment", Noun: "user", Uses: []string{getEnrolled}, Read: readEnrolments, Restore: restoreEnrolments}

var (
	enrolStart, enrolEnd = setting{"timestart", "enrolment's start", asDate}, setting{"timeend", "enrolment's end", asDate}
	suspended            = setting{"suspend", "suspended", asFlag}
	enrolmentSettings    = settings{enrolStart, enrolEnd, suspended}
)

var enrolmentChecks = []gateway.Check{
	{
		Function: enrolUsers, Kinds: []*gateway.Kind{enrolments}, Plan: planEnrolment,
		Pitfalls: []string{
			"For someone already enrolled it adds the role beside their others. Moodle would also clear the dates and suspension that are left out; Bedel keeps them.",
			"On a standard site roleid is 5 for a student, 4 for a non-editing teacher and 3 for a teacher.",
		},
	},
	{
		Function: unenrolUsers, Kinds: []*gateway.Kind{enrolments}, Plan: planUnenrolment,
		Pitfalls: []string{"It removes only a manual enrolment, and with it groups and grades. To keep them, suspend with " + enrolUsers + "."},
	},
}

type role struct {
	ID   int64
	Name string
}

// rolesValue holds role ids in rising order, and shows their names.
func rolesValue(ids []int64, roles map[int64]role) gateway.Value {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	value := word(strings.Join(each(ids, func(id int64) string { return roles[id].Name }), ", "))
	value.Stored = strings.Join(each(ids, func(id int64) string { return integer(id).Stored }), " ")
	return value
}

func roleIDs(v gateway.Value) []int64 {
	return each(strings.Fields(v.Stored), func(id string) int64 {
		n, _ := strconv.ParseInt(id, 10, 64) // It was written from a number.
		return n
	})
}

func siteRoles(ctx context.Context, c *gateway.Call) (map[int64]role, error) {
	return gateway.Once(c, "roles", func() (map[int64]role, error) {
		return queryMap(ctx, c, func(r role) int64 { return r.ID }, `SELECT id, shortname FROM {role}`)
	})
}

// readEnrolments asks Moodle for suspended users, which it shows only to those who
// may review enrolments. Those people can also search all of the site's users.
func readEnrolments(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	course, users := refs[0].In, idsOf(refs)
	_, err := ask(ctx, c, getEnrolled, object{"courseid": course, "options": options("onlysuspended", "1", "userfields", "id", "limitnumber", "1")})
	if err != nil {
		return nil, err
	}
	within, err := courseName(ctx, c, course)
	if err != nil {
		return nil, err
	}
	roles, err := siteRoles(ctx, c)
	if err != nil {
		return nil, err
	}
	assigned, err := query[struct{ User, Role int64 }](ctx, c, `SELECT ra.userid, ra.roleid FROM {role_assignments} ra
		JOIN {context} x ON x.id = ra.contextid AND x.contextlevel = 50 WHERE x.instanceid = ? AND ra.userid IN (?)`, course, users)
	if err != nil {
		return nil, err
	}
	held := map[int64][]int64{}
	for _, a := range assigned {
		held[a.User] = append(held[a.User], a.Role)
	}
	rows, err := records(ctx, c, `SELECT u.id, u.firstname, u.lastname, ue.id AS enrolment, ue.timestart, ue.timeend, ue.status AS suspend,
			(SELECT COUNT(*) FROM {user_enrolments} o JOIN {enrol} e ON e.id = o.enrolid WHERE o.userid = u.id AND e.courseid = ? AND e.enrol <> 'manual') AS others,
			(SELECT COUNT(*) FROM {groups_members} m JOIN {groups} g ON g.id = m.groupid WHERE m.userid = u.id AND g.courseid = ?) +
			(SELECT COUNT(*) FROM {grade_grades} g JOIN {grade_items} i ON i.id = g.itemid WHERE g.userid = u.id AND i.courseid = ? AND g.finalgrade IS NOT NULL) AS stake
		FROM {user} u LEFT JOIN {user_enrolments} ue ON ue.userid = u.id AND ue.enrolid IN (SELECT id FROM {enrol} WHERE courseid = ? AND enrol = 'manual')
		WHERE u.id IN (?) AND u.deleted = 0`, course, course, course, course, users)
	things := map[gateway.Ref]gateway.Thing{}
	for _, r := range rows {
		things[gateway.Ref{Kind: refs[0].Kind, In: course, ID: r.int("id")}] = gateway.Thing{
			Name: person{r.int("id"), r["firstname"], r["lastname"]}.String(), Within: within,
			Cells: append([]gateway.Cell{
				cell(enrolledField, flag(r.int("enrolment") != 0)), cell(rolesField, rolesValue(held[r.int("id")], roles)),
				fact(otherField, integer(r.int("others"))), fact(stakeField, integer(r.int("stake"))),
			}, enrolmentSettings.cells(c, r)...),
		}
	}
	return things, err
}

func restoreEnrolments(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	var unenrol, enrol, unassign []any
	for _, t := range targets {
		row := func() object { return object{"courseid": t.Ref.In, "userid": t.Ref.ID} }
		now, earlier := roleIDs(t.Now.Value(rolesField)), roleIDs(t.Value(rolesField))
		if t.Value(enrolledField) == flag(false) {
			unenrol = append(unenrol, row())
		} else if args := row(); enrolmentSettings.restore(t, args) && len(now) > 0 {
			args["roleid"] = slices.Max(now) // Moodle needs one. The highest id is usually the least role.
			enrol = append(enrol, args)
		}
		for _, id := range now {
			if !slices.Contains(earlier, id) && (t.Value(enrolledField) == flag(true) || asInteger(t.Value(otherField)) > 0) {
				unassign = append(unassign, object{"roleid": id, "userid": t.Ref.ID, "contextlevel": "course", "instanceid": t.Ref.In})
			}
		}
	}
	return slices.Concat(batches(enrolUsers, "enrolments", enrol, nil), batches("core_role_unassign_roles", "unassignments", unassign, nil),
		batches(unenrolUsers, "enrolments", unenrol, nil))
}

// eachEnrolment reads the rows of a call, and plans those whose user exists.
func eachEnrolment(ctx context.Context, p *gateway.Plan, planRow func(gateway.Ref, gateway.Thing, object)) error {
	rows := items(p.Args["enrolments"])
	refs := each(rows, func(row object) gateway.Ref {
		return enrolments.Ref(numberAt(row, "courseid"), numberAt(row, "userid"))
	})
	things, err := p.Read(ctx, refs...)
	if err != nil {
		return err
	}
	for i, ref := range refs {
		if now, ok := things[ref]; ok {
			planRow(ref, now, rows[i])
		} else {
			p.Refuse(ref, "there is no user %d", ref.ID)
		}
	}
	return nil
}

func planEnrolment(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	roles, err := siteRoles(ctx, c)
	if err != nil {
		return err
	}
	added := map[gateway.Ref][]int64{}
	return eachEnrolment(ctx, p, func(ref gateway.Ref, now gateway.Thing, row object) {
		id, held := numberAt(row, "roleid"), roleIDs(now.Value(rolesField))
		if _, ok := roles[id]; !ok {
			p.Refuse(ref, "there is no role %d", id)
		}
		added[ref] = append(added[ref], id)
		p.Want(ref, enrolledField, flag(true))
		p.Want(ref, rolesField, rolesValue(append(held, added[ref]...), roles))
		inOrder(c, p, ref, now, row, enrolStart, enrolEnd)
		enrolmentSettings.want(c, p, ref, now, row, "courseid", "userid", "roleid")
		if now.Value(enrolledField) == flag(false) {
			p.Guard(ref, stakeField) // Undoing would unenrol them, which drops these.
			return
		}
		if end := asInteger(now.Value(enrolEnd.label)); row[suspended.name] == nil && now.Value(suspended.label) == flag(true) ||
			row[enrolEnd.name] == nil && end != 0 && end < time.Now().Unix() {
			c.Note("%s still cannot enter the course: their enrolment is suspended or has ended. Send suspend 0 and timeend 0 to let them in.", now.Name)
		}
		enrolmentSettings.keep(now, row)
	})
}

func planUnenrolment(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	p.Irreversible("unenrolling drops the person's groups, grades and subscriptions in the course")
	return eachEnrolment(ctx, p, func(ref gateway.Ref, now gateway.Thing, _ object) {
		otherwise := asInteger(now.Value(otherField)) > 0
		switch manual := now.Value(enrolledField) == flag(true); {
		case !manual && otherwise:
			p.Refuse(ref, "they are enrolled by another method, such as self enrolment or a cohort, which this function would leave as it is: use core_enrol_unenrol_user_enrolment")
		case !manual:
			p.Refuse(ref, "they are not enrolled, so Moodle would do nothing")
		case otherwise:
			c.Note("%s stays in the course through another enrolment method.", now.Name)
		default:
			p.Want(ref, rolesField, rolesValue(nil, nil))
		}
		p.Want(ref, enrolledField, flag(false))
		for _, s := range enrolmentSettings {
			if asInteger(now.Value(s.label)) != 0 {
				p.Want(ref, s.label, s.value(c, "0", 0))
			}
		}
	})
}
