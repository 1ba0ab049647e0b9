package pages

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

// saved answers a form: with its page again if err is a fault in one of its fields.
func saved(c *gin.Context, form *ui.Form, err error, again func(*gin.Context, *ui.Form) error) error {
	ctx := c.Request.Context()
	if wrong, ok := errors.AsType[*chat.SettingError](err); ok {
		form.Reject(wrong.Field, tr(ctx, "bad_"+wrong.Code))
		return again(c, form)
	}
	if err == nil {
		ui.Redirect(c, c.FullPath(), tr(ctx, "saved"))
	}
	return err
}

func (p *pages) showAI(c *gin.Context) error { return p.renderAI(c, nil) }

func (p *pages) renderAI(c *gin.Context, form *ui.Form) error {
	ctx := c.Request.Context()
	ai, err := p.engine.AI(ctx)
	if err != nil {
		return err
	}
	if form == nil {
		form = &ui.Form{Values: url.Values{"enabled": {strconv.FormatBool(ai.Enabled || ai.Provider == "")}, "provider": {ai.Provider}, "url": {ai.URL}, "model": {ai.Model}}}
	}
	_, err = p.engine.Acting(ctx, person(ctx))
	off := chat.NoticeOf(err)
	if err != nil && off == nil {
		return err
	}
	ui.Render(c, form.Status(), aiPage(form, ai, off))
	return nil
}

func (p *pages) setAI(c *gin.Context) error {
	form := ui.Posted(c)
	ai := chat.AI{Enabled: form.Get("enabled") == "true", Provider: form.Get("provider"), URL: form.Get("url"), Model: form.Get("model")}
	return saved(c, form, p.engine.SetAI(c.Request.Context(), ai, form.Get("key")), p.renderAI)
}

// The values of the identity form's mode.
const (
	modeNone = "none"
	modeKey  = "key"
	modeOwn  = "own"
)

func identityOf(form *ui.Form) (i chat.Identity) {
	switch form.Get("mode") {
	case modeKey:
		i.KeyID = form.Get("key")
	case modeOwn:
		i.Own, i.Write = true, form.Get("write") == "true"
	}
	return i
}

// exposure is what an identity would show to whom.
type exposure struct {
	identity chat.Identity
	// inForce is set if the identity is the saved one.
	inForce         bool
	members, linked int
	// These are set for a shared key.
	key     keys.Key
	user    string
	role    catalog.Role
	courses []moodledb.Course
	tools   int
	broken  string
}

// maxCourses is how many of a user's courses are named.
const maxCourses = 30

// showIdentity shows the saved identity or, before it can be saved, a chosen one.
func (p *pages) showIdentity(c *gin.Context) error { return p.renderIdentity(c, ui.Queried(c)) }

func (p *pages) renderIdentity(c *gin.Context, form *ui.Form) error {
	ctx := c.Request.Context()
	current, err := p.engine.Identity(ctx)
	if err != nil {
		return err
	}
	if !form.Has("mode") {
		form.Values = url.Values{"mode": {modeNone}, "key": {current.KeyID}, "write": {strconv.FormatBool(current.Write)}}
		if current.Own {
			form.Set("mode", modeOwn)
		} else if current.KeyID != "" {
			form.Set("mode", modeKey)
		}
	}
	if !form.Has("write") {
		form.Set("write", "false")
	}
	offered, err := p.engine.Keys.List(ctx, keys.Filter{Origin: keys.Administrator, Status: keys.Active})
	if err != nil {
		return err
	}
	x := exposure{identity: identityOf(form), inForce: identityOf(form) == current}
	if err := p.expose(ctx, &x); err != nil {
		return err
	}
	ui.Render(c, form.Status(), identityPage(form, offered, x))
	return nil
}

func (p *pages) expose(ctx context.Context, x *exposure) error {
	all, err := p.Members.List(ctx)
	x.members = len(all)
	for _, m := range all {
		if m.MoodleUserID != 0 {
			x.linked++
		}
	}
	if err != nil || x.identity.KeyID == "" {
		return err
	}
	s, err := p.engine.Gateway.OpenKey(ctx, x.identity.KeyID, person(ctx).Address)
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		x.broken = refusal.Error()
		return nil
	} else if err != nil {
		return err
	}
	x.key, x.user, x.tools = s.Key, p.userName(ctx, s.Key.UserID), len(s.Reach.Entries())
	if x.role, err = p.Site.DB.HighestRole(ctx, s.Key.UserID); err != nil {
		return err
	}
	if len(s.Key.Courses) == 0 {
		x.courses, err = p.Site.DB.EnrolledCourses(ctx, s.Key.UserID, maxCourses+1)
		return err
	}
	named, err := p.Site.DB.Courses(ctx, s.Key.Courses)
	for _, id := range s.Key.Courses {
		if course, ok := named[id]; ok {
			x.courses = append(x.courses, course)
		}
	}
	return err
}

func (p *pages) setIdentity(c *gin.Context) error {
	form := ui.Posted(c)
	return saved(c, form, p.engine.SetIdentity(c.Request.Context(), identityOf(form)), p.renderIdentity)
}
