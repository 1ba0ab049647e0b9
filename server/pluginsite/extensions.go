package pluginsite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/questions"
)

// Extensions returns what Bedel adds to the plugin's functions. It only defines
// them, so transfers may be nil.
func Extensions(transfers *files.Service) []gateway.Extension {
	imports := importer{transfers}
	return []gateway.Extension{
		{Name: contract.Prefix + "purge_questions", Prepare: checkPurge},
		{Name: contract.Prefix + "import_questions", Prepare: imports.prepare, Run: imports.run},
		{Name: contract.Prefix + "update_module", Prepare: checkEdit, Run: editModule},
		{Name: contract.Prefix + "update_scorm", Run: editModule},
	}
}

func checkPurge(_ context.Context, c *gateway.Call) error {
	cat := c.Session.Reach.Inventory.Catalog
	if flag, _ := c.Args["deletecategories"].(int64); flag != 0 && !contract.DeletesCategories(cat) {
		return fmt.Errorf("nothing was deleted: deletecategories needs Moodle 4.5 or later, and this site runs %s. Leave it out to delete only the questions", cat.Release)
	}
	return nil
}

var errNoEditing = errors.New("nothing was changed: " + contract.NoModuleEditing)

func checkEdit(_ context.Context, c *gateway.Call) error {
	if contract.EditsModules(c.Session.Reach.Inventory.Catalog) {
		return nil
	}
	for name, value := range c.Args {
		if value != nil && name != "cmid" && name != "name" && name != "visible" {
			return errNoEditing
		}
	}
	return nil
}

// editModule explains the same fault on releases that [contract.EditsModules]
// does not know of. The crash comes before any change.
func editModule(ctx context.Context, c *gateway.Call) (any, error) {
	result, err := c.Fetch(ctx, c.Entry.Name, c.Args)
	if crash, ok := errors.AsType[*rest.Error](err); ok && strings.Contains(crash.Message, `Class "grade_item" not found`) {
		return nil, errNoEditing
	}
	return result, err
}

// maxQuestionFile bounds a file that Bedel, and then Moodle, reads into memory.
const maxQuestionFile = 64 << 20

type importer struct{ transfers *files.Service }

// read returns a call's questions. It returns nil where there is no text to
// read: a link to another server, or arguments that the plugin will refuse.
func (im importer) read(ctx context.Context, c *gateway.Call) (*questions.Set, error) {
	text, _ := c.Args["questions"].(string)
	link, _ := c.Args["fileurl"].(string)
	if (text == "") == (link == "") {
		return nil, nil
	}
	data := []byte(text)
	if link != "" {
		file, err := im.transfers.Open(ctx, c.Session.Key, link)
		if errors.Is(err, files.ErrForeign) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		defer file.Close()
		if file.Size > maxQuestionFile {
			return nil, fmt.Errorf("a file of questions may have at most %d MiB: split it", maxQuestionFile>>20)
		}
		data = make([]byte, file.Size)
		if _, err := io.ReadFull(file, data); err != nil {
			return nil, err
		}
	}
	set, err := questions.Read(format(c), data)
	if err != nil {
		return nil, fmt.Errorf("nothing was imported: %w", err)
	}
	if set.Faults.Count > 0 && c.Args["stoponerror"] != int64(0) {
		return nil, fmt.Errorf("nothing was imported: %s. Mend that, or give stoponerror 0 to import only the other questions (%d)", set.Faults, set.Count)
	}
	return &set, nil
}

func format(c *gateway.Call) string {
	name, _ := c.Args["format"].(string)
	return strings.ToLower(name)
}

// prepare keeps no text for run, so that a request with many items does not
// hold all their files at once.
func (im importer) prepare(ctx context.Context, c *gateway.Call) error {
	set, err := im.read(ctx, c)
	if set == nil {
		return err
	}
	c.State = questions.Expected(set.Count)
	if set.Faults.Count > 0 {
		c.Note("Left out: %s", set.Faults)
	}
	if set.Remarks.Count > 0 {
		c.Note("Check: %s", set.Remarks)
	}
	return nil
}

func (im importer) run(ctx context.Context, c *gateway.Call) (any, error) {
	set, err := im.read(ctx, c)
	if err != nil {
		return nil, err
	}
	args := maps.Clone(c.Args)
	args["format"] = format(c)
	if link, _ := args["fileurl"].(string); set != nil && link == "" {
		args["questions"] = set.Text
	} else if set != nil {
		// A file may be too large for PHP's limit on a form, so it stays a file.
		slot, err := im.transfers.Save(ctx, c.Session.Key, "questions."+format(c), strings.NewReader(set.Text))
		if err != nil {
			return nil, err
		}
		args["fileurl"] = slot.FileURL
	}
	result, err := c.Fetch(ctx, c.Entry.Name, args)
	if refusal, ok := errors.AsType[*rest.Error](err); ok && refusal.Code == "cannotimport" {
		return nil, fmt.Errorf("%w. %s", err, explain(set))
	}
	reply, _ := result.(map[string]any)
	switch imported, ok := reply["imported"].(int64); {
	case ok && imported == 0:
		return nil, errors.New("nothing was imported: Moodle left out every question. " + explain(set))
	case ok && set != nil && imported < int64(set.Count):
		c.Note("Moodle imported %d of %d questions. %s", imported, set.Count, explain(set))
	}
	return result, err
}

// explain says what can be known of questions that Moodle refused.
func explain(set *questions.Set) string {
	switch {
	case set == nil:
		return "Bedel cannot look into a file on another server: upload it with moodle_request_file_upload to have it checked"
	case set.Suspects.Count > 0:
		return "The likely cause: " + set.Suspects.String()
	}
	return "The text is well formed, so a question probably lacks a part that its type needs. Moodle's own import page, in the question bank, shows which. " +
		"The questions before it may already be in the bank: look there before importing again"
}
