package panel

import (
	"context"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/policy"
)

func memberRole(ctx context.Context, role members.Role) string {
	if role == 0 {
		return ""
	}
	return tr(ctx, "member_role_"+role.String())
}

func moodleRole(ctx context.Context, role catalog.Role) string { return tr(ctx, "role_"+role.String()) }

// options offers each value under the message that is named prefix and the
// value, after a blank choice if that has a label.
func options[T any](ctx context.Context, blank, prefix string, values []T) (list []ui.Option) {
	if blank != "" {
		list = append(list, ui.Option{Label: blank})
	}
	for _, value := range values {
		text := fmt.Sprint(value)
		list = append(list, ui.Option{Value: text, Label: tr(ctx, prefix+text)})
	}
	return list
}

func access(ctx context.Context, write bool) string {
	if write {
		return tr(ctx, "access_write")
	}
	return tr(ctx, "access_read")
}

func limitsLine(ctx context.Context, l policy.Limits) string {
	parts := []string{access(ctx, l.Write)}
	if len(l.Courses) > 0 {
		parts = append(parts, tr(ctx, "n_courses", "Count", len(l.Courses)))
	}
	if len(l.Tools) > 0 {
		parts = append(parts, tr(ctx, "chosen_tools"))
	}
	return strings.Join(parts, " · ")
}

// byID is the text that picks a user or a course and nothing else.
func byID(id int64) string { return fmt.Sprintf("id:%d", id) }

// userLabel and courseOptions fall back on ids, so that pages still open, and
// keys can be stopped, while Moodle's database is away.
func (p *panel) userLabel(ctx context.Context, id int64) string {
	if id == 0 {
		return ""
	}
	if user, err := p.Site.DB.FindUser(ctx, byID(id)); err == nil {
		return user.String()
	}
	return byID(id)
}

func (p *panel) courseOptions(ctx context.Context, ids []int64) (list []ui.Option) {
	if len(ids) == 0 {
		return nil
	}
	courses, _ := p.Site.DB.Courses(ctx, ids)
	for _, id := range ids {
		option := ui.Option{Value: byID(id), Label: byID(id)}
		if course, ok := courses[id]; ok {
			option.Label = course.String()
		}
		list = append(list, option)
	}
	return list
}

// tones colours the names of statuses, effects and outcomes.
var tones = map[string]ui.Tone{
	"active": ui.Good, "suspended": ui.Warning, "expired": ui.Plain, "revoked": ui.Bad,
	"read": ui.Good, "write": ui.Warning, "destructive": ui.Bad, "never": ui.Plain,
	"ok": ui.Good, "previewed": ui.Plain, "refused": ui.Warning, "failed": ui.Bad, "unknown": ui.Bad,
}
