package pluginapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Delivery is a sign-in that Moodle has completed. The request was signed by
// the plugin and is not a replay, but State is unchecked, and the plugin accepts
// a state any number of times and asks for no consent.
type Delivery struct {
	State string
	// Token is the Moodle token of that user. The plugin shares it between the
	// user's keys, so it must never be deleted.
	Token    string
	UserID   int64
	Username string
	// Role is the highest that the plugin names, and never above the user's own.
	Role catalog.Role
}

// LogValue leaves out the token and the state.
func (d Delivery) LogValue() slog.Value {
	return slog.StringValue(fmt.Sprintf("sign-in of user %d", d.UserID))
}

func (h *Handler) deliver(ctx context.Context, stamp contract.Stamp, req contract.DeliverRequest) (callback contract.Callback, err error) {
	if h.Deliver == nil {
		return callback, errNoSignIn
	}
	if err := h.once(ctx, stamp); err != nil {
		return callback, err
	}
	token, role, err := h.holder(ctx, req.MoodleToken, req.MoodleRoles)
	if err != nil {
		return callback, err
	}
	if token.UserID != req.MoodleUserID {
		return callback, invalid("the token belongs to another user")
	}
	callback.CallbackURL, err = h.Deliver(ctx, Delivery{
		State: req.State, Token: req.MoodleToken, UserID: token.UserID, Username: token.Username, Role: role,
	})
	return callback, err
}

// holder returns whose token it is, and the role that they get.
func (h *Handler) holder(ctx context.Context, secret string, roles contract.Roles) (token moodledb.Token, role catalog.Role, err error) {
	const badRoles = invalid("moodleRoles must be one or more of admin, manager, editingteacher, teacher, student and user")
	for _, name := range roles {
		var named catalog.Role
		if named.UnmarshalText([]byte(name)) != nil {
			return token, 0, badRoles
		}
		role = max(role, named)
	}
	if role == 0 {
		return token, 0, badRoles
	}
	if token, err = h.Site.DB.Token(ctx, secret); errors.Is(err, moodledb.ErrNotFound) {
		return token, 0, invalid("the Moodle site that this server serves has no such token")
	} else if err != nil {
		return token, 0, err
	}
	held, err := h.Site.DB.HighestRole(ctx, token.UserID)
	return token, min(role, held), err
}
