package redact

import (
	"slices"
	"strings"
)

// exceptions are the result fields whose names mislead; true is secret.
var exceptions = map[string]map[string]bool{
	// The first letter of the guest password.
	"enrol_guest_validate_password": {"hint": true},
	// The label of the form field, which says that a key is needed.
	"enrol_self_get_instance_info": {"enrolpassword": false},
	// Lets anyone ask to join the room without an account.
	"mod_bigbluebuttonbn_meeting_info": {"guestjoinurl": true},
	// Tools take their API keys this way.
	"mod_lti_get_ltis_by_courses": {"instructorcustomparameters": true},
	// The address of the site's token endpoint.
	"mod_lti_get_tool_types":             {"accesstoken": false},
	"mod_lti_get_tool_types_and_proxies": {"accesstoken": false},
	"mod_lti_update_tool_type":           {"accesstoken": false},
}

// secretEndings end the names of secrets. Only the end counts, which leaves
// passwordrequired and tokenurl alone.
var secretEndings = byLastLetter(`password passwd pwd passcode passphrase passwordhash
	moderatorpass viewerpass userpass adminpass dbpass smtppass
	secret token jwt salt credential authorization signature pushid accesscode
	apikey accesskey secretkey privatekey sesskey sessionkey enrolmentkey enrollmentkey enrolkey
	resourcekey consumerkey clientkey appkey authkey licensekey licencekey sharedkey signingkey
	encryptionkey loginkey emailkey userkey examkey`)

// harmlessKeys end the names of fields that end in "key" and open nothing.
var harmlessKeys = byLastLetter("iconkey preferencekey publickey sitekey sortkey cachekey stringkey langkey answerkey")

var proseEndings = byLastLetter(`content contents intro summary description message text html
	definition answer response feedback comment name title subject`)

// endings indexes words by their last letter, since every field of every reply is looked up.
type endings [26][]string

func byLastLetter(words string) *endings {
	var e endings
	for _, word := range strings.Fields(words) {
		last := word[len(word)-1] - 'a'
		e[last] = append(e[last], word)
	}
	return &e
}

// end reports whether name ends in one of the words, whatever its letter case,
// its separators and any trailing number: API_Key2 ends in "apikey".
func (e *endings) end(name string) bool {
	for i := len(name) - 1; i >= 0; i-- {
		if c := name[i] | 0x20; 'a' <= c && c <= 'z' {
			name = name[:i+1]
			return slices.ContainsFunc(e[c-'a'], func(word string) bool { return endsIn(name, word) })
		}
	}
	return false
}

func endsIn(name, word string) bool {
	left := len(word)
	for i := len(name) - 1; i >= 0 && left > 0; i-- {
		if name[i] == '_' || name[i] == '-' {
			continue
		}
		if left--; name[i]|0x20 != word[left] {
			return false
		}
	}
	return left == 0
}

// secretField judges a field that a programmer named.
func secretField(name string, v any) bool {
	switch v.(type) {
	case string, []any:
		// Plurals are secrets too, unless they are counts such as prompttokens.
		if singular, ok := strings.CutSuffix(name, "s"); ok && secretEndings.end(singular) {
			return true
		}
	}
	return secretEndings.end(name) || len(name) > len("key") && endsIn(name, "key") && !harmlessKeys.end(name)
}

// Labels are the fields that tell whether the value beside them is a secret, so
// a result must still have them when it is redacted.
var Labels = []string{"name", "key", "shortname", "type"}

// secretPair reports whether object is a name/value pair that holds a secret.
// People write some of these names, so a phrase or "Turkey" is no match.
func secretPair(object map[string]any) bool {
	for _, label := range Labels {
		if name, ok := object[label].(string); ok && secretEndings.end(name) && !strings.Contains(name, " ") {
			return true
		}
	}
	return false
}

// prose reports whether a field holds what a person wrote, where JSON is an example and not settings.
func prose(name string) bool { return proseEndings.end(name) }

// generatedLink reports whether a field holds a link that code built.
func generatedLink(name string) bool {
	return (endsIn(name, "url") || endsIn(name, "link")) && name != "externalurl"
}
