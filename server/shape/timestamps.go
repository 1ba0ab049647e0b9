package shape

import (
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Moodle has no timestamp type: timelimit is a duration, usermodified is a user
// and timeend is a date, and all three are integers. These lists, model-reviewed
// against Moodle 4.3 and 5.1, name the fields that are dates.

// endsOfDay are deadlines and ends of ranges. A bare date includes that day.
var endsOfDay = words(`
	assessmentend assesstimefinish closingtime completionexpected cutoffdate deadline duedate editend enddate
	eventsto extensionduedate gradingduedate locktime sessionend submissionend timeavailableto timeclose
	timecreatedto timeend timesortto timeviewto until`)

// instants are the other dates. A bare date is the start of that day.
var instants = words(`
	allowsubmissionsfromdate assessmentstart assesstimestart chatlasttime chatnewlasttime chattime created
	dateexpire dateissued daytimestamp endtime eventsfrom expiredate firstaccess gradedategraded
	gradedatesubmitted gradeddate gradednotificationsenttime hiddenuntil lastaccess lastactiontime
	lastcourseaccess lastlogin lastmessagedate lastmodified lessontime maxdaytimestamp mindaytimestamp modified
	neweventtimestamp openingtime relativeto sessionstart since startdate startedat starttime submissionmodified
	submissionstart timeaccess timeavailablefrom timecheckstate timecompleted timecopied timecreated timefinish
	timefrom timegraded timemodified timemodifiedoffline timeopen timeread timerendered timeseen timesort
	timesortfrom timestamp timestart timestarted timesubmitted timeupdated timeusermidnight timeviewfrom`)

// localDates are names that are dates only in some functions, given by prefix.
var localDates = map[string][]string{
	"added":     {"core_course_get_course_module"},
	"available": {"mod_lesson_", "local_mcpconnector_"},
	"before":    {"mod_assign_get_submissions"},
	"completed": {"mod_lesson_get_user_attempt"},
	"dates":     {"mod_assign_save_user_extensions"},
	"end":       {"mod_lesson_get_attempts_overview", "mod_chat_", "mod_forum_"},
	"locked":    {"mod_forum_set_", "mod_forum_toggle_"},
	"start":     {"mod_chat_", "mod_forum_"},
}

// optionLists are the name/value arguments in which a name has the meaning of
// the field with that name.
var optionLists = words("options settings")

func words(s string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(s) {
		set[w] = true
	}
	return set
}

// isTimestamp reports whether the field name of a function, whose values n
// describes, is a date.
func isTimestamp(function, name string, n *catalog.Node) bool {
	if n.Kind != catalog.Value || n.Type != "int" && name != "timemodified" {
		return false
	}
	return isDateName(name) || slices.ContainsFunc(localDates[name], func(prefix string) bool {
		return strings.HasPrefix(function, prefix)
	})
}

func isDateName(name string) bool { return instants[name] || endsOfDay[name] }

// endsDay reports whether a bare date in the timestamp argument name means the
// end of that day.
func endsDay(name string) bool { return endsOfDay[name] || name == "dates" || name == "end" }
