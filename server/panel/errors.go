package panel

import (
	"context"
	"errors"
	"net/http"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/gin-gonic/gin"
)

var errNotFound = errors.New("not found")

// refusals are the errors that get a page of their own.
var refusals = []struct {
	err     error
	status  int
	message func(context.Context) string
}{
	{members.ErrDeadLink, http.StatusGone, messages.Label("dead_link")},
	{members.ErrForbidden, http.StatusForbidden, messages.Label("owners_manage_owners")},
	{members.ErrLastOwner, http.StatusConflict, messages.Label("last_owner")},
	{members.ErrAlreadyLinked, http.StatusConflict, messages.Label("already_linked")},
	{keys.ErrRevoked, http.StatusConflict, messages.Label("revoked_is_final")},
}

func answerError(c *gin.Context, err error) {
	for _, missing := range []error{errNotFound, keys.ErrNotFound, members.ErrNotFound, members.ErrNoToken} {
		if errors.Is(err, missing) {
			ui.NotFound(c)
			return
		}
	}
	for _, r := range refusals {
		if errors.Is(err, r.err) {
			ui.Refuse(c, r.status, r.message(c.Request.Context()))
			return
		}
	}
	ui.Fail(c, err)
}

// typingErrors are the errors of members that belong beside a field.
var typingErrors = []struct {
	err     error
	field   string
	message func(context.Context) string
}{
	{members.ErrName, "name", messages.Label("bad_name")},
	{members.ErrEmail, "email", messages.Label("bad_email")},
	{members.ErrEmailTaken, "email", messages.Label("email_taken")},
	{members.ErrShortPassword, "password", messages.Label("short_password")},
	{members.ErrLongPassword, "password", messages.Label("long_password")},
}

// rejected puts err's typing errors on the form, and reports whether it had any.
func rejected(ctx context.Context, form *ui.Form, err error) bool {
	for _, e := range typingErrors {
		if errors.Is(err, e.err) {
			form.Reject(e.field, e.message(ctx))
		}
	}
	return !form.Valid()
}

// rejectKey puts an error of the key service on the form. Only administrators
// get here, and they can act on what Moodle or its PHP said.
func rejectKey(form *ui.Form, err error) {
	fields := keys.FieldErrors(err)
	for _, field := range fields {
		form.Reject(field.Field, field.Err.Error())
	}
	if err != nil && fields == nil {
		form.Reject("", redact.Text(err.Error()))
	}
}
