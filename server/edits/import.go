package edits

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/bedel-mcp/bedel/server/sheet"
)

type importArguments struct {
	CMID         int64      `json:"cmid,omitempty" doc:"The activity that gets the grades"`
	AssignmentID int64      `json:"assignmentid,omitempty" doc:"In place of cmid, an assignment's own id"`
	ItemNumber   int64      `json:"itemnumber,omitempty" doc:"Which of an activity's gradebook items, if it has several"`
	Rows         []gradeRow `json:"rows,omitempty" doc:"The grades. They count as lines from 1."`
	FileURL      string     `json:"fileurl,omitempty" doc:"In place of rows, the fileUrl of a CSV or XLSX file from moodle_request_file_upload. It needs a row of headings."`
	Sheet        string     `json:"sheet,omitempty" doc:"The worksheet, if several have grades"`
	chosenColumns
	SkipLines     []int  `json:"skiplines,omitempty" doc:"Lines to leave out, such as those of students who have left"`
	ApplyToAll    bool   `json:"applytoall,omitempty" doc:"In a team assignment, give each row's grade and feedback to the student's whole team"`
	WorkflowState string `json:"workflowstate,omitempty" doc:"Under marking workflow, the state to give the rows, such as released"`
}

type gradeRow struct {
	Student  string `json:"student" doc:"User id, email, username, id number or full name"`
	Grade    string `json:"grade,omitempty" doc:"Such as 8.5, 85%, 17/20 or a scale's word. Without it the grade is kept."`
	Feedback string `json:"feedback,omitempty" doc:"Plain text. Without it the feedback is kept."`
}

type importResult struct {
	Activity string    `json:"activity"`
	Outcomes []outcome `json:"outcomes" doc:"What became of every row, read back from Moodle"`
}

type outcome struct {
	Outcome string `json:"outcome"`
	Rows    int    `json:"rows"`
	Lines   string `json:"lines"`
}

// What becomes of a row.
const (
	saved      = "saved"
	partly     = "saved in part or differently"
	unverified = "sent but not verified"
	notSaved   = "not saved"
	alreadySo  = "already so"
	empty      = "no grade or feedback given"
	skipped    = "skipped"
	withTeam   = "same as an earlier row of the team"
)

// batchRows go to Moodle in one request. So few keep far below max_input_vars,
// and give progress every few seconds.
const batchRows = 25

type importer struct {
	transfers *files.Service
	limits    isolate.Limits
}

func (im importer) tool() gateway.Tool[importArguments, importResult] {
	return gateway.Tool[importArguments, importResult]{
		Name:    "moodle_import_grades",
		Summary: "Import grades (marks) and feedback into an assignment or other activity, from a list or an uploaded CSV or Excel spreadsheet.",
		Effect:  catalog.Write, Role: catalog.Teacher,
		Needs: []string{saveGrades, listParticipants}, Uses: append([]string{updateGrades, getCourses}, fast.Uses...),
		Prepare: func(ctx context.Context, c *gateway.Call, args importArguments) error {
			if err := im.prepare(ctx, c, args); err != nil {
				return fmt.Errorf("nothing was imported: %w", err)
			}
			return nil
		},
		Run: func(ctx context.Context, c *gateway.Call, _ importArguments) (importResult, error) {
			return c.State.(*importJob).run(ctx, c)
		},
	}
}

// table returns the call's rows, from whichever source.
func (im importer) table(ctx context.Context, c *gateway.Call, args importArguments) (*sheet.Table, error) {
	switch {
	case (len(args.Rows) == 0) == (args.FileURL == ""):
		return nil, errors.New("give either rows or a fileurl")
	case len(args.Rows) > sheet.MaxRows:
		return nil, fmt.Errorf("there may be at most %d rows", sheet.MaxRows)
	case args.FileURL == "":
		t := &sheet.Table{Headings: []string{"student", "grade", "feedback"}}
		for i, row := range args.Rows {
			t.Rows = append(t.Rows, sheet.Row{Line: i + 1, Cells: []string{strings.TrimSpace(row.Student), strings.TrimSpace(row.Grade), strings.TrimSpace(row.Feedback)}})
		}
		return t, nil
	}
	file, err := im.transfers.Open(ctx, c.Session.Key, args.FileURL)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, sheet.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	t, err := sheet.Read(ctx, data, sheet.Options{IsKey: args.isKey, Sheet: args.Sheet, Limits: im.limits})
	if errors.Is(err, sheet.ErrNoHeadings) {
		err = fmt.Errorf(`%w. Head the columns with words such as "Email" and "Grade", or name the students' heading as studentcolumn`, err)
	}
	return t, err
}

func (im importer) prepare(ctx context.Context, c *gateway.Call, args importArguments) error {
	t, err := findTarget(ctx, c, args)
	if err != nil {
		return err
	}
	if !t.isAssignment() && (args.ApplyToAll || args.WorkflowState != "") {
		return errors.New("applytoall and workflowstate are only for assignments")
	}
	table, err := im.table(ctx, c, args)
	if err != nil {
		return err
	}
	cols, err := findColumns(table.Headings, args.chosenColumns, t.name)
	if err != nil {
		return err
	}
	students, err := t.roster(ctx, c, cols)
	if err != nil {
		return err
	}
	job := newImportJob(t, args)
	job.read(table, cols, students)
	if err := job.foresee(ctx, c); err != nil {
		return err
	}
	c.State = job
	job.describe(c, table, cols)
	return nil
}

// foresee puts all rows through the write's check, and reports its faults along
// with the sheet's own.
func (j *importJob) foresee(ctx context.Context, c *gateway.Call) error {
	if len(j.changes) > 0 {
		w := j.write(j.changes)
		err := c.Foresee(ctx, w.Function, w.Args)
		refusal, ok := errors.AsType[*gateway.Refusal](err)
		if !ok && err != nil {
			return err
		} else if ok {
			for _, problem := range refusal.Problems {
				j.refuse(j.lineOf[j.userOf(problem.Ref)], "%s", problem.Reason)
			}
		}
	}
	if len(j.faults) == 0 {
		if len(j.changes) == 0 && j.lines[alreadySo] == nil {
			return errors.New("no row has a grade or feedback")
		}
		return nil
	}
	const listed = 20
	lines := slices.Sorted(maps.Keys(j.faults))
	if lines[0] == 0 { // The fault is not a row's.
		return errors.New(j.faults[0])
	}
	var text strings.Builder
	for _, line := range lines[:min(len(lines), listed)] {
		fmt.Fprintf(&text, "\n- line %d: %s", line, j.faults[line])
	}
	if len(lines) > listed {
		fmt.Fprintf(&text, "\n- also at fault: %s", strings.Join(gateway.Ranges(lines[listed:]), ", "))
	}
	return fmt.Errorf("%s cannot be saved. Correct that, or if the person agrees leave lines out with skiplines:%s", count(len(lines), "row"), text.String())
}

// describe heads the preview. A sheet that Moodle already agrees with needs none.
func (j *importJob) describe(c *gateway.Call, table *sheet.Table, cols columns) {
	if len(j.changes) == 0 {
		return
	}
	c.RequireConfirmation("Import into %s for %s.", j.name, count(len(j.changes), "student"))
	for _, o := range outcomes(j.lines) {
		c.RequireConfirmation("Not sent (%s): line %s.", o.Outcome, o.Lines)
	}
	if j.args.FileURL != "" {
		heading := func(column int) string {
			if column < 0 {
				return "no column"
			}
			return sheet.Quote(table.Headings[column])
		}
		c.RequireConfirmation("Grades come from %s, and feedback from %s.", heading(cols.grade), heading(cols.feedback))
		if unused := cols.unused(table.Headings); unused != nil {
			c.RequireConfirmation("Columns not used: %s.", sheet.Quote(unused...))
		}
	}
	if j.outOf != 0 && j.outOf != j.most && j.scale == nil {
		c.RequireConfirmation("The heading says that grades are out of %v, so they are converted to %v.", j.outOf, j.most)
	}
	if j.teams && !j.args.ApplyToAll {
		c.RequireConfirmation("This is a team assignment, but each row grades only its own student. With applytoall it grades the team.")
	}
	if j.blind {
		c.Note("Marking is blind, so the gradebook may not get these grades until identities are revealed.")
	}
}

func (j *importJob) run(ctx context.Context, c *gateway.Call) (importResult, error) {
	var writes []gateway.Write
	for batch := range slices.Chunk(j.changes, batchRows) {
		writes = append(writes, j.write(batch))
	}
	sent, err := send(ctx, c, writes, func(n int) { c.Progress(min(n*batchRows, len(j.changes)), len(j.changes), "importing grades") })

	statuses := map[int64][]gateway.Status{}
	for _, row := range c.Rows() {
		user := j.userOf(row.Ref)
		statuses[user] = append(statuses[user], row.Status)
	}
	_, refused := errors.AsType[*gateway.Refusal](err)
	byLine := map[int]string{}
	for i, change := range j.changes {
		batch := i / batchRows
		what := rowOutcome(statuses[change.id], batch < sent || batch == sent && !refused && !errors.Is(err, errOutOfTime))
		if others, team := byLine[change.line]; team && others != what {
			what = partly
		}
		byLine[change.line] = what
	}
	for line, what := range byLine {
		j.lines[what] = append(j.lines[what], line)
	}
	result := importResult{j.name, outcomes(j.lines)}
	if err == nil && j.lines[notSaved] == nil && j.lines[partly] == nil {
		return result, nil
	}
	var account strings.Builder
	for _, o := range result.Outcomes {
		fmt.Fprintf(&account, "\n- %s, %s: line %s", o.Outcome, count(o.Rows, "row"), o.Lines)
	}
	if err == nil {
		err = errors.New("no error came from Moodle, but it did not keep every row")
	}
	return result, fmt.Errorf("the import into %s is not complete: %w%s\nA new preview of the same import shows what is still to do", j.name, err, account.String())
}

// rowOutcome sums up what became of one student's cells.
func rowOutcome(statuses []gateway.Status, sent bool) string {
	has := func(status gateway.Status) bool { return slices.Contains(statuses, status) }
	switch {
	case !sent:
		return notSaved
	case statuses == nil, has(gateway.Unverified):
		return unverified
	case has(gateway.Altered), has(gateway.Ignored) && has(gateway.Changed):
		return partly
	case has(gateway.Ignored):
		return notSaved
	case has(gateway.Changed):
		return saved
	}
	return alreadySo
}

func outcomes(lines map[string][]int) (all []outcome) {
	for _, what := range []string{saved, partly, unverified, notSaved, withTeam, alreadySo, empty, skipped} {
		if len(lines[what]) > 0 {
			all = append(all, outcome{what, len(lines[what]), strings.Join(gateway.Ranges(lines[what]), ", ")})
		}
	}
	return all
}
