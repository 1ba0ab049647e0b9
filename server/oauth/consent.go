package oauth

import (
	"cmp"
	"context"
	"embed"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/shape"
	"github.com/bedel-mcp/bedel/server/signin"
	"github.com/gin-gonic/gin"
)

//go:generate go tool templ generate -log-level warn

//go:embed assets messages
var files embed.FS

var (
	tr    = ui.NewMessages(files).T
	style = ui.NewAsset(files, "assets/consent.css")
)

const maxOfferedCourses = 500

// offer is the most that a person can grant.
type offer struct {
	User    moodledb.User
	Write   bool
	Courses []moodledb.Course
	// Limited is true if a pasted key allows no courses but those.
	Limited bool
	Until   time.Time
}

func (s *Server) offer(c *gin.Context, r request) (offer, error) {
	ctx, db := c.Request.Context(), s.config.Site.DB
	o := offer{Write: !r.ReadOnly, Until: time.Now().Add(s.config.Settings.Limits.GrantTime.Duration)}
	var err error
	if r.Person.KeyID == "" {
		if o.User, err = s.admit(ctx, r.Person.UserID); err == nil {
			o.Courses, err = db.EnrolledCourses(ctx, o.User.ID, maxOfferedCourses)
		}
		return o, err
	}
	session, err := s.config.Gateway.OpenKey(ctx, r.Person.KeyID, s.config.Caller(c))
	if err != nil {
		return o, err
	}
	key := session.Key
	if key.Serial() != r.Person.KeySerial {
		return o, signin.ErrExpired
	}
	if !key.Expires.IsZero() && key.Expires.Before(o.Until) {
		o.Until = key.Expires
	}
	o.Write, o.Limited = o.Write && key.Write, len(key.Courses) > 0
	users, err := db.Users(ctx, []int64{key.UserID})
	if err != nil {
		return o, err
	}
	o.User = users[key.UserID]
	if o.Limited {
		allowed, err := db.Courses(ctx, key.Courses)
		o.Courses = slices.Collect(maps.Values(allowed))
		return o, err
	}
	if session.Reach.Has("core_enrol_get_users_courses") { // The page tells no more than the key could.
		o.Courses, err = db.EnrolledCourses(ctx, key.UserID, maxOfferedCourses)
	}
	return o, err
}

func (o offer) accessOptions(ctx context.Context) []ui.Option {
	options := []ui.Option{{Value: "read", Label: tr(ctx, "read"), Hint: tr(ctx, "read_hint")}}
	if o.Write {
		options = append(options, ui.Option{Value: "write", Label: tr(ctx, "write"), Hint: tr(ctx, "write_hint")})
	}
	return options
}

func (o offer) rangeOptions(ctx context.Context) []ui.Option {
	options := []ui.Option{{Value: "all", Label: tr(ctx, "all"), Hint: tr(ctx, "all_hint")}}
	if o.Limited {
		options[0].Label, options[0].Hint = tr(ctx, "all_of_key"), ""
	}
	if len(o.Courses) > 0 {
		options = append(options, ui.Option{Value: "some", Label: tr(ctx, "some")})
	}
	return options
}

func (o offer) courseOptions(ctx context.Context) (options []ui.Option) {
	lang := ui.Language(ctx).String()
	for _, course := range o.Courses {
		options = append(options, ui.Option{
			Value: strconv.FormatInt(course.ID, 10), Label: shape.Name(course.FullName, lang), Hint: shape.Name(course.ShortName, lang),
		})
	}
	slices.SortFunc(options, func(a, b ui.Option) int { return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Hint, b.Hint)) })
	return options
}

// choose reads the person's choices, and rejects in form any beyond the offer.
func (o offer) choose(ctx context.Context, form *ui.Form) (write bool, courses []int64) {
	write = form.Get("access") == "write"
	if write && !o.Write {
		form.Reject("access", tr(ctx, "not_offered"))
	}
	if form.Get("range") == "all" {
		return write, nil
	}
	for _, course := range o.Courses {
		if slices.Contains(form.Values["course"], strconv.FormatInt(course.ID, 10)) {
			courses = append(courses, course.ID)
		}
	}
	if len(courses) != len(form.Values["course"]) {
		form.Reject("range", tr(ctx, "not_offered"))
	} else if len(courses) == 0 {
		form.Reject("range", tr(ctx, "no_course"))
	}
	slices.Sort(courses)
	return write, courses
}

func (s *Server) showRequest(c *gin.Context) {
	r, ok := s.held(c)
	if !ok {
		return
	}
	if r.Person.UserID == 0 {
		s.askWho(c, http.StatusOK, r, &ui.Form{})
		return
	}
	o, err := s.offer(c, r)
	if err != nil {
		signin.Fail(c, err)
		return
	}
	askConsent(c, http.StatusOK, r, o, &ui.Form{Values: url.Values{"access": {"read"}, "range": {"all"}}})
}

func askConsent(c *gin.Context, status int, r request, o offer, form *ui.Form) {
	ui.AllowLeaving(c)
	ui.Render(c, status, consentPage(c.Query("request"), r, o, form))
}

func (s *Server) decide(c *gin.Context) {
	if err := s.decideOrFail(c); err != nil {
		signin.Fail(c, err)
	}
}

func (s *Server) decideOrFail(c *gin.Context) error {
	ctx, id, form := c.Request.Context(), c.Query("request"), ui.Posted(c)
	if form.Get("decision") != "allow" {
		r, err := s.requests.Take(c, id)
		if err == nil {
			c.Redirect(http.StatusSeeOther, s.answerURL(r, fault{"access_denied", "the person declined"}.params()))
		}
		return err
	}
	r, err := s.requests.Get(c, id)
	if err != nil {
		return err
	}
	if r.Person.UserID == 0 {
		return signin.ErrExpired
	}
	o, err := s.offer(c, r)
	if err != nil {
		return err
	}
	given := consent{request: r}
	if given.Write, given.Courses = o.choose(ctx, form); !form.Valid() {
		askConsent(c, http.StatusUnprocessableEntity, r, o, form)
		return nil
	}
	if _, err := s.requests.Take(c, id); err != nil {
		return err
	}
	code, err := s.begin(ctx, given)
	if err == nil {
		c.Redirect(http.StatusSeeOther, s.answerURL(r, url.Values{"code": {code}}))
	}
	return err
}
