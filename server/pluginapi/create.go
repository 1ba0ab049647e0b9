package pluginapi

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
)

func (h *Handler) create(ctx context.Context, stamp contract.Stamp, req contract.CreateRequest) (made contract.NewKey, err error) {
	if err := h.once(ctx, stamp); err != nil {
		return made, err
	}
	token, role, err := h.holder(ctx, req.MoodleToken, req.MoodleRoles)
	if err != nil {
		return made, err
	}
	// A full name is whatever an import or a directory put there.
	name := strings.Join(strings.FieldsFunc(req.Name, unicode.IsControl), " ")
	spec := keys.Spec{Name: name, Role: role, Write: true, Token: req.MoodleToken, Expires: req.ExpiresAt, Origin: keys.Plugin}
	held, err := h.inherit(ctx, token.UserID, &spec)
	if err != nil {
		return made, err
	}
	issued, err := h.Keys.Create(ctx, spec)
	if fault, ok := errors.AsType[*keys.FieldError](err); ok && (fault.Field == "tools" || fault.Field == "courses") {
		h.Logger.WarnContext(ctx, "the limits of a user's last key no longer fit, so the plugin's new key starts suspended: edit it, then resume it", "userid", token.UserID, "error", err)
		spec.Tools, spec.Courses, held = nil, nil, true
		issued, err = h.Keys.Create(ctx, spec)
	}
	if fault, ok := errors.AsType[*keys.FieldError](err); ok {
		return made, invalid(fault.Error())
	} else if err != nil {
		return made, err
	}
	// Until the answer is sent nobody has the key, so it cannot be used meanwhile.
	if held {
		if _, err := h.Keys.Suspend(ctx, issued.ID, keys.Administrator); err != nil {
			return made, err
		}
	}
	if _, err := h.Store.ExecContext(ctx, `INSERT INTO plugin_keys (key_id, role, held) VALUES (?, ?, 0)`, issued.ID, store.JSON(&role)); err != nil {
		return made, err
	}
	h.Logger.InfoContext(ctx, "the plugin made a key", "id", issued.ID, "userid", issued.UserID, "role", issued.Role, "suspended", held)
	return contract.NewKey{ID: issued.ID, McpKey: issued.JWT, KeyLast4: issued.JWT[len(issued.JWT)-4:]}, nil
}

// inherit narrows spec as an administrator narrowed the user's last key from the
// plugin, and reports whether the new key must start suspended. The plugin
// replaces keys by itself, which must not undo what was decided in Bedel.
func (h *Handler) inherit(ctx context.Context, userID int64, spec *keys.Spec) (held bool, err error) {
	earlier, err := h.Keys.List(ctx, keys.Filter{Origin: keys.Plugin, UserID: userID})
	if err != nil {
		return false, err
	}
	inherited := false
	for _, key := range earlier {
		held = held || key.SuspendedBy == keys.Administrator
		if inherited {
			continue
		}
		var granted catalog.Role
		var wasHeld bool
		err := h.Store.QueryRowContext(ctx, `SELECT role, held FROM plugin_keys WHERE key_id = ?`, key.ID).Scan(store.JSON(&granted), &wasHeld)
		if errors.Is(err, sql.ErrNoRows) {
			continue // Its making was cut short.
		} else if err != nil {
			return false, err
		}
		inherited, held = true, held || wasHeld
		spec.Write, spec.Tools = key.Write, key.Tools
		for _, id := range key.Courses {
			spec.Courses = append(spec.Courses, "id:"+strconv.FormatInt(id, 10))
		}
		if key.Role < granted {
			spec.Role = min(spec.Role, key.Role)
		}
	}
	return held, nil
}
