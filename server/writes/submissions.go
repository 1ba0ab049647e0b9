package writes

import (
	"context"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getStatus        = "mod_assign_get_submission_status"
	submitForGrading = "mod_assign_submit_for_grading"

	statusField     = "status"
	onlineTextField = "online text"
	filesField      = "files"
	obstacleField   = "obstacle"

	draft, submitted = "draft", "submitted"
)

// submissions are the latest attempt of the key's own user in the assignment In.
// They are not restored, since saving again would change when the work was
// handed in.
var submissions = &gateway.Kind{Name: "submission", Noun: "user", Uses: []string{getStatus}, Read: readEach(readSubmission)}

var submissionChecks = []gateway.Check{
	{
		Function: "mod_assign_save_submission", Kinds: []*gateway.Kind{submissions}, Plan: plan(planSubmission),
		Unchecked: "It replaces the present text and files, and may save only a draft.",
		Pitfalls: []string{
			"If the assignment has drafts on, this saves a draft and submits nothing: call " + submitForGrading + " afterwards.",
			"files_filemanager replaces all the files. onlinetext_editor is HTML with format 1 and itemid 0; leave it out to keep the present text.",
		},
	},
	{
		Function: submitForGrading, Kinds: []*gateway.Kind{submissions}, Plan: plan(planSubmitting),
		Pitfalls: []string{"After this the student cannot edit the work. Moodle would hand in an empty submission; Bedel refuses that."},
	},
}

type submissionArguments struct {
	AssignmentID              int64
	AcceptSubmissionStatement bool
	PluginData                struct {
		Text  *editor `json:"onlinetext_editor"`
		Files *int64  `json:"files_filemanager"`
	}
}

func statusValue(status string) gateway.Value {
	if status == draft {
		return gateway.Value{Stored: draft, Shown: "draft, NOT submitted"}
	}
	return word(status)
}

// obstacle says why the user cannot work on an attempt, if they cannot.
func obstacle(attempt any, status string) string {
	switch {
	case at(attempt, "submissionsenabled") != true:
		return "this assignment takes no submissions through Moodle"
	case at(attempt, "locked") == true:
		return "a teacher has locked the submission"
	case at(attempt, "canedit") == true:
		return ""
	case status == submitted:
		return "the work is already submitted, and can no longer be changed"
	}
	return "the assignment is not open for your submission: it has not opened yet, its cut-off date has passed, or you are not a student in it"
}

func readSubmission(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	answer, err := c.Fetch(ctx, getStatus, object{"assignid": ref.In})
	attempt := at(answer, "lastattempt")
	if err != nil || attempt == nil {
		return nil, err
	}
	assignment, err := recordOf(ctx, c, "assign", ref.In)
	if err != nil {
		return nil, err
	}
	submission := at(attempt, "submission")
	if assignment.int("teamsubmission") != 0 {
		submission = at(attempt, "teamsubmission")
	}
	status, ok := at(submission, "status").(string)
	if !ok {
		status = "new"
	}
	var files []string
	for _, plugin := range items(at(submission, "plugins")) {
		for _, area := range items(plugin["fileareas"]) {
			for _, file := range items(area["files"]) {
				if plugin["type"] == "file" {
					files = append(files, fmt.Sprintf("%s (%d bytes)", file["filename"], file["filesize"]))
				}
			}
		}
	}
	saved, err := records(ctx, c, `SELECT * FROM {assignsubmission_onlinetext} WHERE submission = ?`, numberAt(submission, "id"))
	online := richText("", formatHTML)
	if len(saved) > 0 {
		online = richText(saved[0]["onlinetext"], saved[0].int("onlineformat"))
	}
	return &gateway.Thing{Name: "your submission", Within: assignment["name"], Cells: []gateway.Cell{
		permanent(statusField, statusValue(status)), permanent(onlineTextField, online), permanent(filesField, word(strings.Join(files, ", "))),
		fact(obstacleField, word(obstacle(attempt, status))),
	}}, err
}

// watchSubmission refuses a submission that cannot be worked on.
func watchSubmission(ctx context.Context, c *gateway.Call, p *gateway.Plan, id int64) (ref gateway.Ref, now gateway.Thing, assignment record, err error) {
	ref = submissions.Ref(id, c.Session.Key.UserID)
	if now, err = watch(ctx, p, ref); err != nil {
		return ref, now, nil, err
	}
	if reason := now.Value(obstacleField).Stored; reason != "" {
		p.Refuse(ref, "%s", reason)
	}
	assignment, err = recordOf(ctx, c, "assign", id)
	return ref, now, assignment, err
}

func planSubmission(ctx context.Context, c *gateway.Call, p *gateway.Plan, args submissionArguments) error {
	ref, now, assignment, err := watchSubmission(ctx, c, p, args.AssignmentID)
	if err != nil {
		return err
	}
	takes, err := queryMap(ctx, c, func(plugin string) string { return plugin }, `SELECT plugin FROM {assign_plugin_config}
		WHERE assignment = ? AND subtype = 'assignsubmission' AND name = 'enabled' AND value = '1'`, ref.In)
	if err != nil {
		return err
	}
	before := now.Value(onlineTextField)
	switch online := args.PluginData.Text; {
	case takes["onlinetext"] == "" && online != nil && online.Text != "":
		p.Refuse(ref, "the assignment takes no online text, so Moodle would drop it")
	case takes["onlinetext"] == "":
	case online != nil:
		wantText(p, ref, onlineTextField, before, richText(online.Text, online.Format))
	default: // Moodle would erase the text.
		data, _ := p.Args["plugindata"].(object)
		data["onlinetext_editor"] = object{"text": before.Stored, "format": before.Extra, "itemid": int64(0)}
	}
	if files := args.PluginData.Files; files != nil && *files != 0 {
		if takes["file"] == "" {
			p.Refuse(ref, "the assignment takes no files, so Moodle would drop them")
		}
		if present := now.Value(filesField); present.Stored != "" {
			p.Warn(ref, "the new files replace %s", present.Shown)
		}
		p.Expect(ref, filesField)
	}
	p.Irreversible("saving the earlier work again would change when it was handed in")
	if assignment.int("submissiondrafts") == 0 {
		p.Want(ref, statusField, statusValue(submitted))
		return nil
	}
	p.Want(ref, statusField, statusValue(draft))
	c.Note("This only saves a draft: the work is NOT submitted. To hand it in, call %s with assignmentid %d.", submitForGrading, ref.In)
	return nil
}

func planSubmitting(ctx context.Context, c *gateway.Call, p *gateway.Plan, args submissionArguments) error {
	ref, now, assignment, err := watchSubmission(ctx, c, p, args.AssignmentID)
	switch status := now.Value(statusField).Stored; {
	case err != nil:
		return err
	case now.Value(obstacleField).Stored != "":
	case status == submitted:
		p.Refuse(ref, "the work is already submitted: this assignment needs no further step after saving")
	case status != draft:
		p.Refuse(ref, "nothing has been saved yet, so Moodle would hand in an empty submission: save the work first")
	case assignment.int("requiresubmissionstatement") != 0 && !args.AcceptSubmissionStatement:
		p.Refuse(ref, "the assignment requires its submission statement: ask the student, and if they accept it send acceptsubmissionstatement true")
	}
	p.Irreversible("only a teacher can return submitted work to a draft")
	if assignment.int("teamsubmission") != 0 && assignment.int("requireallteammemberssubmit") != 0 {
		p.Expect(ref, statusField)
		c.Note("The team's work counts as submitted only once every member has submitted it.")
	} else {
		p.Want(ref, statusField, statusValue(submitted))
	}
	return nil
}
