package panel

import (
	"context"

	"github.com/a-h/templ"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/policy"
)

// These let other packages' pages say things as the panel does.

// OrganisationPage is the frame of every tab of [ui.Settings].
func OrganisationPage(ctx context.Context) ui.Page { return organisationPage(ctx) }

// EffectBadge shows a function's effect.
func EffectBadge(e catalog.Effect) templ.Component { return effectBadge(e) }

// MoodleRole names a role.
func MoodleRole(ctx context.Context, role catalog.Role) string { return moodleRole(ctx, role) }

// LimitsLine sums up a key's limits.
func LimitsLine(ctx context.Context, l policy.Limits) string { return limitsLine(ctx, l) }
