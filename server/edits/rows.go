package edits

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/sheet"
)

// importJob is what a table asks of a target.
type importJob struct {
	*target
	args importArguments
	// outOf is what the table's bare numbers are out of, if its heading says.
	outOf   float64
	changes []change
	// lines holds the other rows by their outcome, and faults the first of each line.
	lines  map[string][]int
	faults map[int]string
	// named has the students who have a row, and lineOf the line that grades each.
	named  map[int64]bool
	lineOf map[int64]int
	// members and ofTeam hold each team's students and its first row.
	members map[int64][]*student
	ofTeam  map[int64]request
}

// A request is what a row asks for. Its feedback is plain text.
type request struct {
	line   int
	graded bool
	mark
}

// A change is what to send for a student. Its feedback is HTML, or empty to keep
// the present one.
type change struct {
	*student
	line int
	mark
}

func newImportJob(t *target, args importArguments) *importJob {
	j := &importJob{
		target: t, args: args, lines: map[string][]int{}, faults: map[int]string{},
		named: map[int64]bool{}, lineOf: map[int64]int{}, members: map[int64][]*student{}, ofTeam: map[int64]request{},
	}
	for _, s := range t.sorted() {
		j.members[s.team] = append(j.members[s.team], s)
	}
	return j
}

func (j *importJob) refuse(line int, format string, args ...any) {
	if j.faults[line] == "" {
		j.faults[line] = fmt.Sprintf(format, args...)
	}
}

var splitNumber = regexp.MustCompile(`^\d+,\d{1,5} ?%?$`)

// read sorts a table's rows into changes, faults and the rest.
func (j *importJob) read(table *sheet.Table, cols columns, students *roster) {
	if cols.grade >= 0 {
		if _, j.outOf = unitOf(table.Headings[cols.grade]); strings.EqualFold(table.Headings[cols.grade], j.name) {
			j.outOf = 0 // It is part of the name.
		}
	}
	skip := map[int]bool{}
	for _, line := range j.args.SkipLines {
		skip[line] = true
	}
	// numbers holds the lines that have only a bare number, by whether it is a user id.
	numbers := map[bool][]int{}
	for _, row := range table.Rows {
		grade, feedback := row.Cell(cols.grade), row.Cell(cols.feedback)
		next := cols.grade + 1
		textFollows := next == cols.feedback || next < len(table.Headings) && table.Headings[next] == ""
		switch joined := grade + "," + row.Cell(next); {
		case skip[row.Line]:
			j.lines[skipped] = append(j.lines[skipped], row.Line)
		case isBlank(grade) && isBlank(feedback):
			j.lines[empty] = append(j.lines[empty], row.Line)
		case table.Commas && textFollows && splitNumber.MatchString(joined):
			j.refuse(row.Line, "%s looks like one grade whose comma has split it in two: use a decimal point, or put it in quotation marks", sheet.Quote(joined))
		default:
			clues := cluesOf(row, cols)
			s, err := students.match(clues)
			if err != nil {
				j.refuse(row.Line, "%s", err)
				continue
			}
			if number, ok := bareNumber(clues); ok {
				isUserID := number == strconv.FormatInt(s.id, 10)
				if !isUserID || (clue{byIDNumber, s.keys[byIDNumber]}).key().text != number {
					numbers[isUserID] = append(numbers[isUserID], row.Line)
				}
			}
			j.add(s, row.Line, grade, feedback)
		}
	}
	// The id number of someone who has left may be another student's user id.
	if others := numbers[false]; others != nil {
		for _, line := range numbers[true] {
			j.refuse(line, "its number fits only as a user id, while that of line %d is no user id: name this student by email or name", others[0])
		}
	}
}

// add takes in one student's row.
func (j *importJob) add(s *student, line int, grade, feedback string) {
	if first := j.lineOf[s.id]; j.named[s.id] {
		j.refuse(line, "%s also has line %d: keep one", s, first)
		return
	}
	j.named[s.id], j.lineOf[s.id] = true, line
	r, err := j.requestOf(line, grade, feedback)
	if err != nil {
		j.refuse(line, "%s", err)
		return
	}
	graded := []*student{s}
	// Moodle's own applytoall fails for a team that has not started a submission,
	// and gives everyone the feedback of one.
	if first, taken := j.ofTeam[s.team]; j.teams && j.args.ApplyToAll {
		switch {
		case s.team == 0:
			j.refuse(line, "%s is not in exactly one team: import this row without applytoall", s)
			return
		case taken && (first.mark != r.mark || first.graded != r.graded):
			j.refuse(line, "%s is in the team of line %d, which has another grade or feedback: make them the same, or leave out applytoall", s, first.line)
			return
		case taken:
			j.lines[withTeam] = append(j.lines[withTeam], line)
			return
		}
		j.ofTeam[s.team], graded = r, j.members[s.team]
	}
	before := len(j.changes)
	for _, s := range graded {
		j.lineOf[s.id] = line
		j.ask(s, r)
	}
	if len(j.changes) == before {
		j.lines[alreadySo] = append(j.lines[alreadySo], line)
	}
}

func (j *importJob) requestOf(line int, grade, feedback string) (r request, err error) {
	if r.line, r.graded = line, !isBlank(grade); r.graded {
		if r.grade, err = j.parse(grade, j.outOf); err != nil {
			return r, fmt.Errorf("%s %w", sheet.Quote(grade), err)
		}
	}
	if isBlank(feedback) {
		return r, nil
	} else if !j.isAssignment() {
		return r, errors.New("the gradebook takes feedback only from assignments: leave it out, or give feedbackcolumn none")
	}
	r.feedback = feedback
	return r, nil
}

// ask adds a change, unless the student has all that is asked. Sending that would
// make the user its grader, and notify the student again.
func (j *importJob) ask(s *student, r request) {
	now := j.markOf(s)
	c := change{s, r.line, mark{grade: now.grade}}
	if r.graded {
		c.grade = r.grade
	}
	if r.feedback != "" && !sameWords(now.feedback, r.feedback) {
		if strings.HasPrefix(r.feedback, "<p") && strings.HasSuffix(r.feedback, "</p>") {
			j.refuse(r.line, "the feedback is HTML, but is imported as plain text, so the student would see the tags: take them out")
		}
		c.feedback = "<p>" + textToHTML(r.feedback) + "</p>"
	}
	if c.grade != now.grade || c.feedback != "" || j.args.WorkflowState != "" || !j.isAssignment() {
		j.changes = append(j.changes, c)
	}
}

// sameWords reports whether a cell is only the stored feedback as an export
// gives it, with or without its formatting, which importing it would lose.
func sameWords(stored, cell string) bool {
	bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return bare(stored) == bare(cell) || bare(string(readHTML(stored).text)) == bare(string(readPlain(cell).text))
}

var lineBreak = regexp.MustCompile(`\r?\n`)

// textToHTML escapes only what it must, as Moodle's editors do.
func textToHTML(text string) string {
	text = strings.NewReplacer("&#39;", "'", "&#34;", `"`).Replace(html.EscapeString(text))
	return lineBreak.ReplaceAllString(text, "<br>")
}

// write returns the request that saves changes.
func (j *importJob) write(changes []change) gateway.Write {
	rows := make([]any, len(changes))
	for i, c := range changes {
		row := object{"studentid": c.id, "grade": c.grade}
		if j.isAssignment() {
			row = object{"userid": c.id, "grade": c.grade, "attemptnumber": int64(-1), "addattempt": false, "workflowstate": j.args.WorkflowState}
		}
		if c.feedback != "" {
			row["plugindata"] = object{"assignfeedbackcomments_editor": object{"text": c.feedback, "format": int64(formatHTML)}}
		}
		rows[i] = row
	}
	if j.isAssignment() {
		return gateway.Write{Function: saveGrades, Args: object{"assignmentid": j.instance, "applytoall": false, "grades": rows}}
	}
	return gateway.Write{Function: updateGrades, Args: object{
		"source": "bedel", "courseid": j.course, "component": "mod_" + j.module, "activityid": j.cmid, "itemnumber": j.itemNumber, "grades": rows,
	}}
}
