package demosite

import (
	_ "embed"
	"fmt"
	"strings"
	"time"
)

//go:embed schema.sql
var schema string

// Ids that are fixed. All but teacherID and restRole are the same on a new Moodle.
const (
	siteCourse    = 1
	systemContext = 1
	adminID       = 2
	teacherID     = 3 // student1 and the others follow.

	managerRole        = 1
	editingTeacherRole = 3
	teacherRole        = 4
	studentRole        = 5
	restRole           = 9 // Carries webservice/rest:use.

	courseLevel = 50
	moduleLevel = 70
)

const day = 24 * 60 * 60

var studentNames = []string{
	"Ana Sample", "Ben Example", "Chloe Demo", "Diego Muestra", "Eva Exemplo", "Farid Sample",
	"Grace Example", "Hugo Amostra", "Inés Ejemplo", "Jun Demo", "Kofi Sample", "Lena Example",
}

// A syllabus describes one course. Each topic gets a section, a page and an assignment.
type syllabus struct {
	shortName, name string
	first, last     int64 // The range of its students' numbers.
	topics, tasks   [3]string
}

var syllabuses = []syllabus{
	{"BIO101", "Biology", 1, 10, [3]string{"Cells", "Genetics", "Ecosystems"}, [3]string{"Microscope lab report", "Inheritance worksheet", "Food web poster"}},
	{"HIST201", "World History", 1, 8, [3]string{"Trade routes", "The printing press", "Industry"}, [3]string{"Silk Road essay", "Source analysis", "Factory town timeline"}},
	{"MATH101", "Algebra", 5, 12, [3]string{"Equations", "Functions", "Quadratics"}, [3]string{"Problem set 1", "Graphing exercise", "Problem set 2"}},
}

// dueInDays places a course's assignments: one graded, one awaiting grades, one to come.
var dueInDays = [3]int64{-14, -4, 5}

// seedSchool fills an empty database, with dates counted from today.
func (c *call) seedSchool(release string) {
	today := time.Now().Truncate(day * time.Second).Unix()
	c.exec(schema)
	c.exec(`INSERT INTO {config} (name, value) VALUES ('siteadmins', '2'), ('siteguest', '1'), ('mnet_localhost_id', '1'), ('lang', 'en'),
		('timezone', 'UTC'), ('forcetimezone', '99'), ('enablewebservices', '1'), ('webserviceprotocols', 'rest'), ('maintenance_enabled', '0'),
		('gradebookroles', '5'), ('version', '2025100600'), ('allversionshash', 'simulated'), ('release', ?)`, release+" (simulated)")
	c.exec(`INSERT INTO {role} (id, shortname, archetype) VALUES (1, 'manager', 'manager'), (2, 'coursecreator', 'coursecreator'),
			(3, 'editingteacher', 'editingteacher'), (4, 'teacher', 'teacher'), (5, 'student', 'student'), (7, 'user', 'user'), (9, 'bedel', '');
		INSERT INTO {modules} (name) VALUES ('assign'), ('forum'), ('page');
		INSERT INTO {course_categories} (id, name, path) VALUES (1, 'Simulated courses', '/1');
		INSERT INTO {course} (id, category, shortname, fullname, format) VALUES (1, 0, 'Demo', 'Bedel Demo School (simulated)', 'site');
		INSERT INTO {context} VALUES (1, 10, 0, '/1', 1), (2, 50, 1, '/1/2', 2), (3, 40, 1, '/1/3', 2)`)
	c.seedUser(adminID, "admin", "Demo Admin", today)
	c.seedUser(teacherID, "teacher", "Taylor Demo", today)
	for i, name := range studentNames {
		n := int64(i + 1)
		c.seedUser(teacherID+n, fmt.Sprint("student", n), name, lastSeen(n, today))
	}
	for _, s := range syllabuses {
		c.seedCourse(s, today)
	}
	for _, m := range []row{
		{"useridfrom": teacherID, "useridto": teacherID + 1, "fullmessage": "Well done on the lab report.", "timecreated": today - 9*day, "timeread": today - 8*day},
		{"useridfrom": teacherID + 1, "useridto": teacherID, "fullmessage": "Thank you! May we work in pairs on the poster?", "timecreated": today - 8*day, "timeread": today - 7*day},
		{"useridfrom": teacherID + 3, "useridto": teacherID, "fullmessage": "I was ill last week. Could I have more time for the worksheet?", "timecreated": today - day},
	} {
		c.insert("messages", m)
	}
}

// absentee is the number of the student who has stopped coming.
const absentee = 7

func lastSeen(student, today int64) int64 {
	if student == absentee {
		return today - 23*day
	}
	return today - student%4*day
}

func (c *call) seedUser(id int64, username, name string, seen int64) {
	first, last, _ := strings.Cut(name, " ")
	c.insert("user", row{"id": id, "username": username, "firstname": first, "lastname": last,
		"email": username + "@example.com", "firstaccess": seen - 10*day, "lastaccess": seen})
}

func (c *call) seedContext(level int, instance int64, parent row) row {
	id := c.insert("context", row{"contextlevel": level, "instanceid": instance, "depth": parent.int("depth") + 1})
	c.exec("UPDATE {context} SET path = ? || '/' || id WHERE id = ?", parent["path"], id)
	return c.record("context", id)
}

func (c *call) seedCourse(s syllabus, today int64) {
	course := c.insert("course", row{"category": 1, "shortname": s.shortName, "fullname": s.name + " (simulated)",
		"summary": "<p>" + strings.Join(s.topics[:], ", ") + ".</p>", "startdate": today - 35*day, "enddate": today + 70*day})
	context := c.seedContext(courseLevel, course, c.record("context", 3))
	c.insert("enrol", row{"courseid": course})
	c.enrol(row{"courseid": course, "userid": teacherID, "roleid": editingTeacherRole})
	groups := [2]int64{
		c.insert("groups", row{"courseid": course, "name": "Group A", "enrolmentkey": "simulated-key-a"}),
		c.insert("groups", row{"courseid": course, "name": "Group B"}),
	}
	c.insert("user_lastaccess", row{"courseid": course, "userid": teacherID, "timeaccess": today})
	for n := s.first; n <= s.last; n++ {
		c.enrol(row{"courseid": course, "userid": teacherID + n, "roleid": studentRole})
		c.insert("groups_members", row{"groupid": groups[(n+1)%2], "userid": teacherID + n})
		c.insert("user_lastaccess", row{"courseid": course, "userid": teacherID + n, "timeaccess": lastSeen(n, today)})
	}

	section := c.insert("course_sections", row{"course": course, "section": 0, "name": "General"})
	add := func(module string, visible bool, instance row) int64 {
		instance["course"] = course
		id := c.insert(module, instance)
		cm := c.exec("INSERT INTO {course_modules} (course, module, instance, section, visible) SELECT ?, id, ?, ?, ? FROM {modules} WHERE name = ?",
			course, id, section, visible, module)
		c.seedContext(moduleLevel, cm, context)
		return id
	}
	c.seedForum(s, c.record("forum", add("forum", true, row{"name": "Questions and answers", "intro": "<p>Ask anything about the course.</p>"})), today)
	add("page", false, row{"name": "Marking notes", "intro": "<p>Hidden from students.</p>"})
	c.insert("grade_items", row{"courseid": course, "itemtype": "course", "iteminstance": course, "grademax": 100 * len(s.tasks)})
	for i, topic := range s.topics {
		section = c.insert("course_sections", row{"course": course, "section": i + 1, "name": topic})
		add("page", true, row{"name": "Reading: " + topic, "intro": "<p>Read this <strong>before</strong> the lesson.</p>"})
		due := today + (dueInDays[i]+course-2)*day + 17*60*60
		id := add("assign", true, row{"name": s.tasks[i], "intro": "<p>Show what you have learnt in <em>" + topic + "</em>.</p>", "duedate": due})
		c.insert("grade_items", row{"courseid": course, "categoryid": course, "itemname": s.tasks[i], "itemtype": "mod", "itemmodule": "assign", "iteminstance": id, "itemnumber": 0, "grademax": 100})
		c.insert("event", row{"name": s.tasks[i] + " is due", "courseid": course, "modulename": "assign", "instance": id, "eventtype": "due", "timestart": due})
		for n := s.first; n <= s.last; n++ {
			c.seedWork(id, i, n, min(due, today)-day)
		}
	}
	c.insert("event", row{"name": s.name + " revision lesson", "courseid": course, "userid": teacherID, "eventtype": "course", "timestart": today + (8+course)*day + 10*60*60, "timeduration": 60 * 60})
}

// seedWork adds what student number n has done for a course's first, second or third assignment.
func (c *call) seedWork(assignment int64, position int, n, when int64) {
	if n == absentee || position == 1 && n%3 == 0 || position == 2 && n%4 != 2 {
		return
	}
	status := "submitted"
	if position == 1 && n == 5 {
		status = "draft"
	}
	id := c.insert("assign_submission", row{"assignment": assignment, "userid": teacherID + n, "status": status, "timecreated": when, "timemodified": when})
	c.insert("assignsubmission_onlinetext", row{"submission": id, "onlinetext": "<p>Simulated work by " + studentNames[n-1] + ".</p>"})
	if position == 0 || position == 1 && n <= 2 {
		grade, feedback := 62+(n*13+assignment*7)%35, "<p>Clear and well argued.</p>"
		if n%5 == 4 {
			grade, feedback = 30+n+assignment, "<p>Please see me about this.</p>"
		}
		c.grade(assignment, teacherID+n, teacherID, float64(grade), feedback, when+2*day)
	}
}

func (c *call) seedForum(s syllabus, forum row, today int64) {
	c.startDiscussion(forum, teacherID, "Welcome to "+s.name, "<p>This school is <strong>simulated</strong>: change whatever you like.</p>", today-35*day)
	subject := "How long should the " + s.tasks[1] + " be?"
	discussion, post := c.startDiscussion(forum, teacherID+s.first, subject, "<p>Is there a word limit?</p>", today-10*day)
	c.post(discussion, post, teacherID, "Re: "+subject, "<p>About two pages.</p>", today-9*day)
	c.startDiscussion(forum, teacherID+s.first+1, "Stuck on "+s.topics[2], "<p>Could we go over the reading again?</p>", today-day)
}
