package plugincontract

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Release is the release of the plugin that this package describes.
const Release = "1.0.2"

// Prefix starts the name of each of the plugin's functions.
const Prefix = "local_mcpconnector_"

//go:embed functions.json
var pinned []byte

// Functions returns the pinned signatures of the plugin's functions.
func Functions() *catalog.Catalog {
	cat, err := catalog.Parse(pinned)
	if err != nil {
		panic(err) // The file is part of this package.
	}
	return cat
}

// Differences returns how a site's plugin differs from the pinned one, a line
// for each. A site without the plugin has none.
func Differences(site *catalog.Catalog) []string {
	theirs := &catalog.Catalog{Functions: slices.DeleteFunc(slices.Clone(site.Functions), func(f *catalog.Function) bool {
		return !strings.HasPrefix(f.Name, Prefix)
	})}
	broken := slices.ContainsFunc(site.Skipped, func(s catalog.Skipped) bool { return strings.HasPrefix(s.Name, Prefix) })
	if len(theirs.Functions) == 0 && !broken {
		return nil
	}
	changes := catalog.Diff(Functions(), theirs)
	var lines []string
	for _, name := range changes.Removed {
		lines = append(lines, name+" is missing or broken")
	}
	for _, name := range changes.Added {
		lines = append(lines, name+" is new")
	}
	for _, c := range changes.Changed {
		lines = append(lines, strings.TrimSpace(c.Function+" "+c.Path)+": "+c.Detail)
	}
	return lines
}

// Withheld returns the functions that the plugin declares on a site whose
// Moodle cannot run them, each with the reason.
func Withheld(site *catalog.Catalog) map[string]string {
	if atLeast(site, 5, 0) {
		return nil
	}
	why := "it needs the question banks of Moodle 5.0 or later, and this site runs " + site.Release
	withheld := map[string]string{
		Prefix + "add_random_questions": why,
		Prefix + "import_questions":     why,
		Prefix + "list_question_banks":  why,
	}
	if !EditsModules(site) {
		withheld[Prefix+"update_scorm"] = NoModuleEditing
	}
	return withheld
}

// DeletesCategories reports whether purge_questions can honour deletecategories.
// Where it cannot, the plugin says so only after it has deleted the questions.
func DeletesCategories(site *catalog.Catalog) bool { return atLeast(site, 4, 5) }

// EditsModules is false for the release that is known to load an activity's
// settings without the gradebook's library, and so to crash. Others of Moodle 4
// may do the same.
func EditsModules(site *catalog.Catalog) bool { return site.Release != "4.3" }

// NoModuleEditing is why update_module and update_scorm fail on some releases.
const NoModuleEditing = "a fault in this release of Moodle keeps the plugin from editing an activity beyond its name and visibility. Edit it in Moodle, or have the administrator upgrade Moodle"

// atLeast is false for a release that cannot be read.
func atLeast(site *catalog.Catalog, major, minor int) bool {
	release := make([]int, 2)
	_, err := fmt.Sscanf(site.Release, "%d.%d", &release[0], &release[1])
	return err == nil && slices.Compare(release, []int{major, minor}) >= 0
}
