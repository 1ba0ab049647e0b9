package panel

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/gin-gonic/gin"
)

// keyForm is the form that makes a key or, if key has an ID, edits it.
type keyForm struct {
	*ui.Form
	key     keys.Key
	courses []ui.Option
	// needsToken is set where Bedel has no PHP to mint one with.
	needsToken bool
}

// reachView counts the tools that a key reaches, by effect. Without counts it
// has the reason.
type reachView struct {
	counts  map[catalog.Effect]int
	total   int
	problem string
}

func viewReach(reach *policy.Reach, err error) reachView {
	if err != nil {
		var form ui.Form
		rejectKey(&form, err)
		return reachView{problem: problems(&form)}
	}
	v := reachView{counts: map[catalog.Effect]int{}}
	for _, e := range reach.Entries() {
		v.counts[e.Effect]++
		v.total++
	}
	return v
}

// readLimits reads the fields that making and editing share.
func readLimits(ctx context.Context, form *ui.Form) keys.Spec {
	spec := keys.Spec{Name: form.Text("name"), Write: form.Get("access") == "write",
		Courses: readList(ctx, form, "courses"), Tools: readList(ctx, form, "tools")}
	if role := form.Get("role"); role != "" {
		rejectKey(form, spec.Role.UnmarshalText([]byte(role)))
	}
	return spec
}

// readList returns nil only if "all" was chosen in so many words.
func readList(ctx context.Context, form *ui.Form, name string) []string {
	if form.Get(name+"_scope") == "all" {
		return nil
	}
	list := entered(form, name)
	if len(list) == 0 {
		form.Reject(name, tr(ctx, "choose_one"))
	}
	return list
}

// entered returns a picker's chosen items and the text left in its box.
func entered(form *ui.Form, name string) []string {
	return slices.DeleteFunc(slices.Concat(form.Values[name+"_chosen"], form.Values[name]), func(s string) bool { return strings.TrimSpace(s) == "" })
}

// readExpiry returns nil if the form leaves the expiry as it is.
func readExpiry(ctx context.Context, form *ui.Form) *time.Time {
	text := form.Text("expires")
	if text == "date" {
		text = cmp.Or(form.Text("last_day"), text) // A blank day is an error.
	}
	expires, err := keys.OptionalExpiry(text, time.Now().In(ui.Location(ctx)))
	if err != nil {
		form.Reject("expires", tr(ctx, "bad_date"))
	}
	return expires
}

func readSpec(ctx context.Context, form *ui.Form) keys.Spec {
	spec := readLimits(ctx, form)
	spec.User, spec.Token = form.Text("user"), form.Text("token")
	if spec.User == "" && spec.Token == "" {
		form.Reject("user", tr(ctx, "choose_user"))
	}
	if form.Text("expires") == "" {
		form.Set("expires", keys.DefaultExpiry)
	}
	spec.Expires = *readExpiry(ctx, form)
	return spec
}

// readChange names only the lists that differ, so that a course or a tool that
// has since gone from Moodle does not stand in the way of another edit.
func readChange(ctx context.Context, form *ui.Form, k keys.Key) keys.Change {
	spec := readLimits(ctx, form)
	change := keys.Change{Name: &spec.Name, Write: &spec.Write, Expires: readExpiry(ctx, form)}
	if spec.Role != 0 {
		change.Role = &spec.Role
	}
	if !slices.Equal(spec.Courses, each(k.Courses, byID)) {
		change.Courses = &spec.Courses
	}
	if !slices.Equal(spec.Tools, k.Tools) {
		change.Tools = &spec.Tools
	}
	return change
}

func (p *panel) renderKeyForm(c *gin.Context, f keyForm) error {
	var ids []int64
	for _, text := range f.Values["courses_chosen"] {
		if id, err := strconv.ParseInt(strings.TrimPrefix(text, "id:"), 10, 64); err == nil && byID(id) == text {
			ids = append(ids, id)
		} else {
			f.courses = append(f.courses, ui.Option{Value: text, Label: text})
		}
	}
	f.courses = append(p.courseOptions(c.Request.Context(), ids), f.courses...)
	f.needsToken = p.Site.Admin == nil
	ui.Render(c, f.Status(), keyFormPage(f))
	return nil
}

func (p *panel) newKey(c *gin.Context) error {
	return p.renderKeyForm(c, keyForm{Form: &ui.Form{Values: url.Values{
		"access": {"read"}, "courses_scope": {"all"}, "tools_scope": {"all"}, "expires": {keys.DefaultExpiry},
	}}})
}

func (p *panel) createKey(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	if spec := readSpec(ctx, form); form.Valid() {
		issued, err := p.config.Keys.Create(ctx, spec)
		if err == nil {
			ui.Render(c, http.StatusCreated, issuedPage(issued, p.mcpURL(), form))
			return nil
		}
		rejectKey(form, err)
	}
	return p.renderKeyForm(c, keyForm{Form: form})
}

func (p *panel) newReach(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	spec := readSpec(ctx, form)
	return renderReach(c, form, func() (*policy.Reach, error) { return p.config.Keys.Preview(ctx, spec) })
}

func (p *panel) editedReach(c *gin.Context, k keys.Key) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	change := readChange(ctx, form, k)
	return renderReach(c, form, func() (*policy.Reach, error) { return p.config.Keys.PreviewEdit(ctx, k, change) })
}

func renderReach(c *gin.Context, form *ui.Form, preview func() (*policy.Reach, error)) error {
	v := reachView{problem: problems(form)}
	if form.Valid() {
		v = viewReach(preview())
	}
	ui.Render(c, http.StatusOK, reachCount(v))
	return nil
}

func problems(form *ui.Form) string {
	return strings.Join(slices.Compact(slices.Sorted(maps.Values(form.Errors))), "\n")
}

func (p *panel) editForm(c *gin.Context, k keys.Key) error {
	if k.Status == keys.Revoked {
		return keys.ErrRevoked
	}
	return p.renderKeyForm(c, keyForm{Form: formOf(k), key: k})
}

func formOf(k keys.Key) *ui.Form {
	either := func(first bool, a, b string) []string {
		if first {
			return []string{a}
		}
		return []string{b}
	}
	return &ui.Form{Values: url.Values{
		"seen": {k.Fingerprint()}, "name": {k.Name}, "role": {k.Role.String()}, "access": either(k.Write, "write", "read"),
		"courses_scope": either(len(k.Courses) == 0, "all", "some"), "courses_chosen": each(k.Courses, byID),
		"tools_scope": either(len(k.Tools) == 0, "all", "some"), "tools_chosen": k.Tools,
	}}
}

func (p *panel) editKey(c *gin.Context, k keys.Key) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	// A form that was open meanwhile must not undo someone's narrowing.
	if form.Get("seen") != k.Fingerprint() {
		form = formOf(k)
		form.Reject("", tr(ctx, "changed_meanwhile"))
	} else if change := readChange(ctx, form, k); form.Valid() {
		_, err := p.config.Keys.Edit(ctx, k.ID, change)
		if err == nil {
			return done(c, nil, keyPath(k.ID), tr(ctx, "saved"))
		}
		rejectKey(form, err)
	}
	return p.renderKeyForm(c, keyForm{Form: form, key: k})
}
