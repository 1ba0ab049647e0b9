package demosite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxPostBytes is PHP's default post_max_size.
const maxPostBytes = 8 << 20

var (
	errToken = refusal("invalidtoken", "The token is not known.")
	// errExpired reads like errAccess, but the token is then deleted.
	errExpired = &exception{errAccess.Class, errAccess.Code, "The token has expired."}
	errAccess  = &exception{"webservice_access_exception", "accessexception", "The token may not make this call."}
)

// serveREST stands for webservice/rest/server.php, where refusals too are HTTP 200.
func (d *Demo) serveREST(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPostBytes))
	if err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		body = nil // PHP runs the script all the same, with no posted fields.
	}
	fields, posted := parseForm(r.URL.RawQuery), parseForm(string(body))
	for key, v := range posted.values {
		fields.values[key] = v
	}
	if fields.take("moodlewsrestformat") != "json" {
		w.Header().Set("Content-Type", "application/xml; charset=utf-8")
		_, _ = io.WriteString(w, `<?xml version="1.0" encoding="UTF-8" ?><EXCEPTION class="moodle_exception"><ERRORCODE>notsimulated</ERRORCODE></EXCEPTION>`)
		return
	}
	for _, setting := range []string{"raw", "filter", "fileurl", "lang", "timezone"} {
		fields.take("moodlewssetting" + setting) // The school has one language, and no embedded files.
	}
	token, name := fields.take("wstoken"), fields.take("wsfunction")
	reply, hooked := d.record(name)
	if !hooked {
		reply = d.answer(r, token, name, fields)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}

func (d *Demo) answer(r *http.Request, token, name string, fields *form) []byte {
	var reply bytes.Buffer
	err := d.transact(r.Context(), func(c *call) {
		c.authenticate(token)
		f := d.catalog.Function(name)
		c.require(f != nil, errNoRecord)
		c.authorise(name)
		if c.err != nil {
			return
		}
		args, err := validateObject(f.Params, fields)
		if run := d.functions[name]; err != nil {
			c.err = invalidParameter(err.Error())
		} else if run == nil {
			c.err = notSimulated(name)
		} else {
			encode(&reply, f.Returns, run(c, args))
		}
	})
	if err == nil {
		return reply.Bytes()
	}
	if errors.Is(err, errExpired) {
		err = cmp.Or(d.Exec(r.Context(), "DELETE FROM {external_tokens} WHERE token = ?", token), err)
	}
	e, ok := errors.AsType[*exception](err)
	if !ok {
		e = &exception{"dml_exception", "dmlreadexception", err.Error()}
	}
	text, _ := json.Marshal(e) // Strings always marshal.
	return text
}

func (c *call) authenticate(token string) {
	c.user = c.find(`SELECT u.*, t.externalserviceid, t.validuntil,
			EXISTS (SELECT 1 FROM {role_assignments} WHERE userid = u.id AND roleid = ?) AS rest
		FROM {external_tokens} t JOIN {user} u ON u.id = t.userid WHERE t.token = ?`, restRole, token)
	c.require(c.user != nil, errToken)
	c.require(!c.user.is("validuntil") || c.user.int("validuntil") >= time.Now().Unix(), errExpired)
	c.require(!c.user.is("deleted"), refusal("wsaccessuserdeleted", "The user has been deleted."))
	c.require(!c.user.is("suspended"), refusal("wsaccessusersuspended", "The user is suspended."))
	c.require(c.user.is("rest") || c.isAdmin(), errAccess)
}

func (c *call) authorise(function string) {
	c.require(c.find(`SELECT 1 FROM {external_services} s
		JOIN {external_services_functions} f ON f.externalserviceid = s.id AND f.functionname = ?
		JOIN {external_services_users} u ON u.externalserviceid = s.id AND u.userid = ?
		WHERE s.id = ? AND s.enabled`, function, c.me(), c.user["externalserviceid"]) != nil, errAccess)
}
