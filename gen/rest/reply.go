package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// interpret turns Moodle's answer into a result or an error. No error quotes
// the body, which may hold private data.
func (c *Client) interpret(req Request, resp *http.Response, body []byte) (Reply, error) {
	reply, found := finalValue(body, req.Write)
	var refusal *Error
	if found {
		refusal = refusalIn(reply.JSON)
	} else if bytes.Contains(body, []byte("reverseproxyabused")) {
		refusal = &Error{Code: "reverseproxyabused", Message: "Moodle refused direct access"}
	}
	switch {
	case refusal != nil:
		refusal.Function, refusal.write = req.Function, req.Write
		refusal.Message, refusal.DebugInfo = c.scrub(refusal.Message), c.scrub(refusal.DebugInfo)
		refusal.Code, refusal.Exception = c.scrub(refusal.Code), c.scrub(refusal.Exception)
		for i, w := range refusal.Warnings {
			refusal.Warnings[i] = Warning{c.scrub(w.Item), w.ItemID, c.scrub(w.Code), c.scrub(w.Message)}
		}
		return Reply{}, refusal
	case resp.StatusCode != http.StatusOK:
		err := c.statusError(resp, body)
		turnedAway := err.Maintenance || resp.StatusCode >= 300 && resp.StatusCode < 500
		return Reply{}, req.failed(err, !turnedAway)
	case found:
		return reply, nil
	case len(bytes.TrimSpace(body)) == 0:
		return Reply{}, req.failed(errors.New("the reply is empty: PHP crashed, or the result holds text that is not UTF-8; the site's error log says which"), true)
	}
	return Reply{}, req.failed(fmt.Errorf("the reply is a web page or broken JSON: check that %s matches the site's $CFG->wwwroot, then the site's error log", c.route), true)
}

func (c *Client) statusError(resp *http.Response, body []byte) *StatusError {
	e := &StatusError{Status: resp.StatusCode}
	switch status := resp.StatusCode; {
	case status >= 300 && status < 400:
		target := "another address"
		if u, err := url.Parse(resp.Header.Get("Location")); err == nil && u.Host+u.Path != "" {
			target = c.scrub((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, serverScript)}).String())
		}
		e.advice = fmt.Sprintf("the call to %s was redirected to %s and not followed; the URL's scheme, host, port and path must match the site's $CFG->wwwroot", c.route, target)
		if c.route.scheme == "http" && c.route.root.Scheme == "https" {
			e.advice += ", and plain HTTP to an https site needs $CFG->sslproxy"
		}
	case status == http.StatusForbidden && len(bytes.TrimSpace(body)) == 0:
		e.advice = "web services or the REST protocol are off on this site; an administrator must enable both"
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		e.advice = "the web server or a firewall refused the call, or web services or the REST protocol are off"
	case status == http.StatusNotFound:
		e.advice = fmt.Sprintf("there is no Moodle at %s; check the URL", c.route)
	case status == http.StatusRequestEntityTooLarge:
		e.advice = "the call is larger than the web server accepts; split it into smaller calls"
	case status == http.StatusServiceUnavailable:
		// A proxy also answers 503 when PHP dies in the middle of a call.
		e.Maintenance = strings.Contains(resp.Status, "maintenance") || bytes.Contains(bytes.ToLower(body), []byte("maintenance"))
		e.advice = "the site is overloaded or in maintenance; try again later"
		if e.Maintenance {
			e.advice = "the site is in maintenance; try again later"
		}
	default:
		e.advice = "the web server or PHP failed; see the site's error log"
	}
	return e
}

// finalValue finds the JSON value that ends body. Plugins and PHP print before
// it, so it is found from the end.
func finalValue(body []byte, validate bool) (Reply, bool) {
	body = bytes.Trim(body, " \t\r\n")
	start := finalValueStart(body)
	if start < 0 {
		return Reply{}, false
	}
	value := body[start:]
	if start > 0 && !isStray(body[:start], value) {
		return Reply{}, false
	}
	// Checking a short reply costs nothing, and it is where the odd ones are.
	if (validate || start > 0 || len(value) < 1024) && !json.Valid(value) {
		return Reply{}, false
	}
	return Reply{JSON: value, Stray: start > 0}, true
}

// finalValueStart returns where the value that ends b would start, or -1.
func finalValueStart(b []byte) int {
	if len(b) == 0 {
		return -1
	}
	if last := b[len(b)-1]; last != '}' && last != ']' && last != '"' {
		for _, word := range []string{"null", "true", "false"} {
			if bytes.HasSuffix(b, []byte(word)) {
				return len(b) - len(word)
			}
		}
		return len(bytes.TrimRight(b, "0123456789+-.eE"))
	}
	depth := 0
	for i := len(b) - 1; i >= 0; i-- {
		switch b[i] {
		case '}', ']':
			depth++
		case '{', '[':
			depth--
		case '"':
			// Inside a string every quote follows a backslash, and the opening one never does.
			for i--; i >= 0 && (b[i] != '"' || i > 0 && b[i-1] == '\\'); {
				i--
			}
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// isStray reports whether before is separate output, as opposed to the start of
// a sentence or of broken-off JSON that merely ends in something like a value.
func isStray(before, value []byte) bool {
	if len(value) == 0 {
		return false
	}
	last := before[len(before)-1]
	switch value[0] {
	case '{', '[':
	case '"', 'n', 't', 'f':
		if last == ' ' {
			return false
		}
	default:
		// Digits that were printed would run into a number.
		if last != '\n' && last != '>' && string(before) != "\ufeff" {
			return false
		}
	}
	if last == ',' || last == '[' || last == '{' || bytes.HasSuffix(before, []byte(`":`)) {
		return false
	}
	return !errors.Is(json.NewDecoder(bytes.NewReader(before)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

var (
	exceptionKeys = []string{"exception", "errorcode", "message", "debuginfo"}
	warningKeys   = []string{"item", "itemid", "warningcode", "message"}
)

// refusalIn returns the exception or the bare warnings that value is, or nil
// for a result. A result may have fields of the same names, but not only those.
func refusalIn(value []byte) *Error {
	if list, ok := bytes.CutPrefix(value, []byte("[")); ok {
		var warnings []Warning
		if !hasOnly(list, warningKeys, "warningcode") || Unmarshal(value, &warnings) != nil {
			return nil
		}
		return &Error{Code: warnings[0].Code, Message: warnings[0].Message, Warnings: warnings}
	}
	var thrown struct{ Exception, ErrorCode, Message, DebugInfo any }
	if !hasOnly(value, exceptionKeys, "exception") || Unmarshal(value, &thrown) != nil {
		return nil
	}
	class, _ := thrown.Exception.(string)
	if class == "" || strings.Contains(class, " ") || thrown.Message == nil && thrown.ErrorCode == nil {
		return nil
	}
	text := func(v any) string {
		if v == nil {
			return ""
		}
		return strings.TrimSpace(fmt.Sprint(v))
	}
	return &Error{Exception: class, Code: text(thrown.ErrorCode), Message: text(thrown.Message), DebugInfo: text(thrown.DebugInfo)}
}

// hasOnly reports whether data starts with an object that has the required key
// and none but the allowed ones. It stops at the first other key.
func hasOnly(data []byte, allowed []string, required string) bool {
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return false
	}
	found := false
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		if !slices.Contains(allowed, key) || dec.Decode(new(json.RawMessage)) != nil {
			return false
		}
		found = found || key == required
	}
	return found
}
