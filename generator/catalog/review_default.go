package catalog

import (
	"slices"
	"strings"
)

// DefaultRole is the lowest role that gets a function which the reviewed table
// does not know. Plugins' own capability checks vary in quality, so such a
// function is kept from students and non-editing teachers.
const DefaultRole = EditingTeacher

const maxSummaryRunes = 140

// Words of a function's name, after its component, that decide its default effect.
var (
	readWords = strings.Fields("get list search find fetch count read is has can query lookup")
	// writeWords cancel a read word: get_or_create_board, list_add_item.
	writeWords = strings.Fields(`add create update set save edit submit send toggle insert move duplicate
		generate prepare register approve unlock enable disable apply`)
	// conjunctions join a second verb, whatever it is, to a read word: get_and_lock.
	conjunctions = strings.Fields("and or then")
	// leadingVerbs are harmless as nouns (get_log) but not in front (log_search).
	leadingVerbs     = strings.Fields("mark start finish store import upload copy assign enrol enroll issue sync process log record lock change")
	destructiveWords = strings.Fields(`delete del remove purge reset clear erase wipe destroy drop truncate
		revoke unenrol unenroll unassign uninstall suspend cancel discard overwrite replace merge
		anonymise anonymize cleanup prune flush`)
	// neverWords suggest a dispatcher or a credential.
	neverWords = strings.Fields(`call dispatch invoke exec execute eval proxy batch sql fragment callback
		login loginas autologin signin sso impersonate auth authenticate oauth oauth2 jwt otp
		sesskey apikey userkey credential credentials secret secrets password passwords`)
	// neverParts do the same anywhere in a name, with its underscores taken out.
	neverParts = strings.Fields(`token apikey accesskey privatekey secretkey sessionkey sessionid userkey
		loginurl loginlink magiclink joinurl launchurl launchdata starturl runfunction runquery`)
	// dispatchParams are arguments by which a caller would pick the code to run.
	dispatchParams = strings.Fields("function functionname wsfunction methodname callback classname sql")
)

// defaultReview judges a function by its name, label and arguments alone.
func defaultReview(f *Function) Review {
	return Review{Effect: defaultEffect(f), Role: DefaultRole, Summary: defaultSummary(f)}
}

func defaultEffect(f *Function) Effect {
	name := ownName(f)
	words := strings.Split(name, "_")
	says := func(list []string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(list, w) })
	}
	joined := strings.Join(words, "")
	holds := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(joined, p) })
	}
	takes := func(params ...string) bool {
		return slices.ContainsFunc(params, func(p string) bool { return f.Params.Field(p) != nil })
	}
	switch {
	case says(neverWords) || holds(neverParts...) || takes(dispatchParams...):
		return Never
	case says(destructiveWords):
		return Destructive
	case f.Label == "read" && says(readWords) && !says(writeWords) && !says(conjunctions) &&
		!slices.Contains(leadingVerbs, words[0]):
		return Read
	case holds("delete", "remove", "purge", "unenrol"):
		// Names without underscores: deleteuser.
		return Destructive
	case takes("action", "operation", "command"):
		// Nobody has listed this function's actions, and one of them may delete.
		return Destructive
	}
	return Write
}

// ownName is the function's name in lower case, without its component.
func ownName(f *Function) string {
	return strings.TrimPrefix(strings.ToLower(f.Name), f.Component+"_")
}

// defaultSummary is the first sentence of the function's description, or its name in words.
func defaultSummary(f *Function) string {
	text := strings.Join(strings.Fields(f.Description), " ")
	text, _, _ = strings.Cut(text, ". ")
	if text = strings.TrimSuffix(text, "."); text == "" {
		text = strings.ReplaceAll(f.Name, "_", " ")
	}
	if runes := []rune(text); len(runes) > maxSummaryRunes {
		return string(runes[:maxSummaryRunes-1]) + "…"
	}
	return text
}
