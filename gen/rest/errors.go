package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// ErrOutcomeUnknown matches, with [errors.Is], the failure of a write that
// Moodle may have applied in whole or in part.
var ErrOutcomeUnknown = errors.New("the outcome is unknown and the change may have been applied: check before trying again")

// Error is Moodle's refusal of a call.
type Error struct {
	Function string
	// Code is Moodle's error code, or the first warning's. PHP's own errors have none.
	Code string
	// Exception is the class of the PHP exception.
	Exception string
	// Message is in the language of the token's user.
	Message string
	// DebugInfo is empty unless the site has debugging on.
	DebugInfo string
	// Warnings is set for the functions that fail by answering with nothing but
	// a list of warnings, such as mod_assign_save_submission.
	Warnings []Warning

	write bool
}

var lineTags = regexp.MustCompile(`(</?(div|p|br) ?/?>)+`)

func (e *Error) Error() string {
	var b strings.Builder
	if e.Function != "" {
		b.WriteString(e.Function + ": ")
	}
	if len(e.Warnings) > 0 {
		b.WriteString("Moodle refused: ")
		for _, w := range e.Warnings {
			b.WriteString(w.String() + "; ")
		}
		return b.String() + "if the call covered other items, those were processed"
	}
	if _, tail, _ := strings.Cut(e.Message, "/"); tail == e.Code && strings.Contains(tail, " ") {
		// A sentence was thrown in place of a code, and Moodle found no text for it.
		b.WriteString(strings.TrimSpace(lineTags.ReplaceAllString(e.Code, " ")))
	} else {
		fmt.Fprintf(&b, "%s (%s)", e.Message, cmp.Or(e.Code, e.Exception))
	}
	if e.DebugInfo != "" && !strings.Contains(e.Message, e.DebugInfo) {
		b.WriteString(": " + e.DebugInfo)
	}
	if advice := e.Advice(); advice != "" {
		b.WriteString("; " + advice)
	}
	if e.Is(ErrOutcomeUnknown) {
		b.WriteString("; " + ErrOutcomeUnknown.Error())
	}
	return b.String()
}

// Is matches [ErrOutcomeUnknown] if a write failed after its function had
// finished, or crashed somewhere inside it.
func (e *Error) Is(target error) bool {
	if target != ErrOutcomeUnknown || !e.write {
		return false
	}
	switch e.Code {
	case "", "invalidresponse", "codingerror", "dmlreadexception", "dmlwriteexception", "dmltransactionexception", "redirecterrordetected":
		return true
	}
	return false
}

// Advice says what to do about a known code, and is empty for the others.
func (e *Error) Advice() string {
	switch e.Code {
	case "invalidtoken":
		return "Moodle does not know this token: it expired, was deleted, or went with a change of password, so get a new one"
	case "accessexception":
		return "the token may not call this function: it has expired or is limited to other addresses, its service is off or lacks the function, or its user is not authorised or lacks webservice/rest:use"
	case "invalidparameter":
		return "check the arguments against the function's definition"
	case "invalidresponse":
		return "the arguments are not at fault: the site's stored data or a plugin does not fit the function's declared result, and an administrator can find the field by turning debugging on"
	case "invalidrecord", "invalidrecordunknown":
		if e.UnknownFunction() {
			return "this site has no such function: an upgrade or an uninstalled plugin may have removed it"
		}
		return "check that each id names something that exists, and that the site still has this function"
	case "nopermissions", "nopermission":
		return "the user's roles in Moodle do not allow this"
	case "requireloginerror", "errorcoursecontextnotvalid":
		return "the user is not enrolled in that course, or the course or activity is hidden from them"
	case "sitepolicynotagreed":
		return "the user must log in to Moodle in a browser and accept the site policy, after which the same token works"
	case "forcepasswordchangenotice":
		return "the user must log in to Moodle in a browser and change their password"
	case "usernotfullysetup":
		return "the user must log in to Moodle in a browser and complete their profile"
	case "sitemaintenance":
		return "the site is in maintenance, so try again later"
	case "upgraderunning":
		return "the site is being upgraded, so try again later"
	case "reverseproxyabused":
		return "the site has $CFG->reverseproxy on and refuses its public name, so set the Host to the web server's internal name"
	}
	if strings.HasPrefix(e.Code, "wsaccessuser") {
		return "the user's account cannot log in, which an administrator can change"
	}
	return ""
}

// UnknownFunction reports whether Moodle said that the function itself does not
// exist. It says so only with debugging on: otherwise the answer is the same as
// for a wrong id, and only a fresh catalogue can tell them apart.
func (e *Error) UnknownFunction() bool {
	return strings.HasPrefix(e.Code, "invalidrecord") &&
		(strings.Contains(e.Message, "external_functions") || strings.Contains(e.DebugInfo, "{external_functions}"))
}

// StatusError is an HTTP answer other than 200, which comes from the web server
// or from Moodle's start-up and not from a function.
type StatusError struct {
	Status int
	// Maintenance reports that the answer was Moodle's maintenance page.
	Maintenance bool

	advice string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %s: %s", e.Status, http.StatusText(e.Status), e.advice)
}

// LimitError is a request or a reply that is too large. A request that is too
// large has not run.
type LimitError struct {
	// Limit is the name of PHP's setting, or "MaxReplyBytes".
	Limit string

	message string
}

func (e *LimitError) Error() string { return e.message }

func overLimit(limit, format string, args ...any) *LimitError {
	return &LimitError{Limit: limit, message: fmt.Sprintf(format, args...)}
}

// ArgumentError is an argument that a form cannot carry to PHP unchanged.
// Nothing was sent.
type ArgumentError struct {
	// Field is the form's name for the argument, such as "users[0][id]".
	Field  string
	Reason string
}

func (e *ArgumentError) Error() string { return fmt.Sprintf("argument %q %s", e.Field, e.Reason) }
