package adminapi

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/gin-gonic/gin"
)

func keyOf(k keys.Key) Key {
	return Key{ID: k.ID, Name: k.Name, Origin: string(k.Origin), Parent: k.Parent, Userid: k.UserID, Username: k.Username, Role: Role(k.Role.String()),
		Write: k.Write, Tools: k.Tools, Courses: k.Courses, Status: Status(k.Status), Created: k.Created, Expires: k.Expires}
}

// ListKeys implements [ServerInterface].
func (a *API) ListKeys(c *gin.Context, p ListKeysParams) {
	page, next, err := list(p.Limit, func(limit int) ([]keys.Key, error) {
		if p.Status != "" && !p.Status.Valid() {
			return nil, badField("status", "use one of %v", keys.Statuses)
		}
		return a.Keys.List(c.Request.Context(), keys.Filter{Search: p.Q, UserID: p.Userid, Status: keys.Status(p.Status), After: p.After, Limit: limit})
	}, keyOf, func(k keys.Key) string { return k.ID })
	a.answer(c, http.StatusOK, KeyList{Keys: page, Next: next}, err)
}

// CreateKey implements [ServerInterface].
func (a *API) CreateKey(c *gin.Context) {
	var issued keys.Issued
	spec, err := readSpec(c)
	if err == nil {
		issued, err = a.Keys.Create(c.Request.Context(), spec)
	}
	a.answer(c, http.StatusCreated, IssuedKey{Key: keyOf(issued.Key), Secret: issued.JWT}, err)
}

func readSpec(c *gin.Context) (keys.Spec, error) {
	var body NewKey
	if err := readBody(c, &body); err != nil {
		return keys.Spec{}, err
	}
	role, badRole := parseRole(body.Role)
	expires, badExpiry := keys.ParseExpiry(cmp.Or(body.Expires, keys.DefaultExpiry), time.Now())
	return keys.Spec{User: body.User, Token: body.Token, Name: body.Name, Role: role, Write: body.Write,
		Tools: body.Tools, Courses: body.Courses, Expires: expires}, errors.Join(badRole, badExpiry)
}

func parseRole(name Role) (role catalog.Role, _ error) {
	if name == "" {
		return 0, nil
	}
	if err := role.UnmarshalText([]byte(name)); err != nil {
		return 0, badField("role", "%w", err)
	}
	return role, nil
}

// GetKey implements [ServerInterface].
func (a *API) GetKey(c *gin.Context, id ID) {
	k, err := a.Keys.Get(c.Request.Context(), id)
	a.answer(c, http.StatusOK, keyOf(k), err)
}

// EditKey implements [ServerInterface].
func (a *API) EditKey(c *gin.Context, id ID) {
	var k keys.Key
	change, err := readChange(c)
	if err == nil {
		k, err = a.Keys.Edit(c.Request.Context(), id, change)
	}
	a.answer(c, http.StatusOK, keyOf(k), err)
}

func readChange(c *gin.Context) (keys.Change, error) {
	var body KeyChange
	if err := readBody(c, &body); err != nil {
		return keys.Change{}, err
	}
	change := keys.Change{Name: body.Name, Write: body.Write}
	var errs [4]error
	if body.Role != "" {
		change.Role = new(catalog.Role)
		*change.Role, errs[0] = parseRole(body.Role)
	}
	change.Tools, errs[1] = listChange("tools", body.Tools, body.AllTools)
	change.Courses, errs[2] = listChange("courses", body.Courses, body.AllCourses)
	change.Expires, errs[3] = keys.OptionalExpiry(body.Expires, time.Now())
	return change, errors.Join(errs[:]...)
}

func listChange(field string, names []string, all bool) (*[]string, error) {
	switch {
	case all && names != nil:
		return nil, badField(field, "give either %s or all_%[1]s", field)
	case all || names != nil:
		return &names, nil
	}
	return nil, nil
}

// SuspendKey implements [ServerInterface].
func (a *API) SuspendKey(c *gin.Context, id ID) {
	k, err := a.Keys.Suspend(c.Request.Context(), id, keys.Administrator)
	a.answer(c, http.StatusOK, keyOf(k), err)
}

// ResumeKey implements [ServerInterface].
func (a *API) ResumeKey(c *gin.Context, id ID) {
	k, err := a.Keys.Resume(c.Request.Context(), id, keys.Administrator)
	a.answer(c, http.StatusOK, keyOf(k), err)
}

// RevokeKey implements [ServerInterface].
func (a *API) RevokeKey(c *gin.Context, id ID) {
	k, err := a.Keys.RevokeOrLog(c.Request.Context(), id, a.Logger)
	a.answer(c, http.StatusOK, keyOf(k), err)
}

// RotateKey implements [ServerInterface].
func (a *API) RotateKey(c *gin.Context, id ID) {
	var body Rotation
	var issued keys.Issued
	var expires *time.Time
	err := readBody(c, &body)
	if err == nil {
		expires, err = keys.OptionalExpiry(body.Expires, time.Now())
	}
	if err == nil {
		issued, err = a.Keys.Rotate(c.Request.Context(), id, expires)
	}
	a.answer(c, http.StatusOK, IssuedKey{Key: keyOf(issued.Key), Secret: issued.JWT}, a.unlessDone(c, issued.ID != "", err))
}

// unlessDone only logs the error of a change that was made, but left a Moodle
// token behind.
func (a *API) unlessDone(c *gin.Context, done bool, err error) error {
	if err != nil && done {
		a.Logger.WarnContext(c.Request.Context(), "could not delete a key's Moodle token", "error", err)
		return nil
	}
	return err
}
