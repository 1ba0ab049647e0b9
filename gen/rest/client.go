package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

// Config says where a site is and what it accepts. Only URL is required, and a
// negative limit means none.
type Config struct {
	// URL is the site's address, exactly as $CFG->wwwroot has it.
	URL string
	// Dial is the host and port to connect to in place of URL's. The Host header
	// and the TLS name stay URL's. So does the scheme, unless the port is 80 or
	// 443 or Dial starts with a scheme of its own.
	Dial string
	// Host replaces the Host header, as a site with $CFG->reverseproxy requires.
	Host string
	// MaxInputVars is PHP's max_input_vars. The default is 5000, Moodle's minimum.
	MaxInputVars int
	// MaxPostBytes is PHP's post_max_size. The default is PHP's, 8 MiB.
	MaxPostBytes int64
	// MaxReplyBytes bounds a reply. The default is 128 MiB.
	MaxReplyBytes int64
}

const serverScript = "/webservice/rest/server.php"

// Client calls one site with one token. It is safe for concurrent use, and has
// no timeout but that of a call's context.
type Client struct {
	cfg   Config
	route *route
	// token is a function so that no way of printing a Client can show it.
	token func() string
}

// New returns a client of the site. It does not connect yet.
func New(cfg Config, token string) (*Client, error) {
	route, err := newRoute(cfg)
	if err != nil {
		return nil, err
	}
	cfg.URL = route.root.String()
	cfg.MaxInputVars = cmp.Or(cfg.MaxInputVars, 5000)
	cfg.MaxPostBytes = cmp.Or(cfg.MaxPostBytes, 8<<20)
	cfg.MaxReplyBytes = cmp.Or(cfg.MaxReplyBytes, 128<<20)
	return (&Client{cfg: cfg, route: route}).WithToken(token), nil
}

// WithToken returns a client that shares c's connections and uses another token.
func (c *Client) WithToken(token string) *Client {
	token = strings.TrimSpace(token)
	return &Client{cfg: c.cfg, route: c.route, token: func() string { return token }}
}

// URL returns the site's address, with no slash at the end.
func (c *Client) URL() string { return c.cfg.URL }

// Transport returns the client's connections, for the site's other scripts such
// as webservice/upload.php. It applies Dial and Host, refuses any address that
// is not under [Client.URL], and adds no token.
func (c *Client) Transport() http.RoundTripper { return c.route }

// CloseIdleConnections closes the kept connections that no call is using.
func (c *Client) CloseIdleConnections() { c.route.transport.CloseIdleConnections() }

// Call runs a function. Moodle's refusal is an [*Error]. Other failures wrap an
// [*ArgumentError], a [*LimitError], a [*StatusError] or the network's error.
func (c *Client) Call(ctx context.Context, req Request) (Reply, error) {
	form, err := encodeForm(req, c.token(), c.cfg)
	if err != nil {
		return Reply{}, req.failed(err, false)
	}
	reply, err := c.post(ctx, req, form.body)
	if isInvalidToken(err) && form.large() && c.tokenIsKnown(ctx) {
		return Reply{}, req.failed(form.truncated(), false)
	}
	return reply, err
}

// tokenIsKnown tells a bad token from one that PHP cut off the end of a form,
// by sending it with no function.
func (c *Client) tokenIsKnown(ctx context.Context) bool {
	_, err := c.post(ctx, Request{}, []byte("wstoken="+url.QueryEscape(c.token())))
	var refusal *Error
	return errors.As(err, &refusal) && !isInvalidToken(err)
}

func isInvalidToken(err error) bool {
	var refusal *Error
	return err != nil && errors.As(err, &refusal) && refusal.Code == "invalidtoken"
}

func (c *Client) post(ctx context.Context, req Request, form []byte) (Reply, error) {
	var connected atomic.Bool
	if req.Write {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.cfg.URL+serverScript+req.Settings.query(), bytes.NewReader(form))
	if err != nil {
		return Reply{}, req.failed(err, false)
	}
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	post.Header.Set("User-Agent", "Bedel")
	if !req.Write {
		// This unsent header lets net/http repeat the POST when a kept connection
		// has closed. Without it, it repeats only one of which no byte was written.
		post.Header["Idempotency-Key"] = nil
	}
	// A transport, unlike an http.Client, never follows a redirect.
	resp, err := c.route.send(post)
	if err != nil {
		return Reply{}, req.failed(fmt.Errorf("no answer from Moodle at %s: %w", c.route, c.scrubbed(err)), connected.Load())
	}
	defer resp.Body.Close()
	body, err := readBody(resp, c.cfg.MaxReplyBytes)
	if err != nil {
		return Reply{}, req.failed(c.scrubbed(err), true)
	}
	return c.interpret(req, resp, body)
}

func (s Settings) query() string {
	query := "?moodlewsrestformat=json"
	if s.Raw {
		query += "&moodlewssettingraw=1"
	}
	if s.Filter {
		query += "&moodlewssettingfilter=1"
	}
	if s.KeepFilePlaceholders {
		query += "&moodlewssettingfileurl=0"
	}
	if s.Lang != "" {
		query += "&moodlewssettinglang=" + url.QueryEscape(s.Lang)
	}
	return query
}

func readBody(resp *http.Response, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return overLimit("MaxReplyBytes", "Moodle's reply is over the limit of %d bytes: ask for less at a time", limit)
	}
	var r io.Reader = resp.Body
	if limit >= 0 {
		if resp.ContentLength > limit {
			return nil, tooLarge()
		}
		r = io.LimitReader(r, max(limit, limit+1))
	}
	body, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("the reply broke off: %w", err)
	}
	if limit >= 0 && int64(len(body)) > limit {
		return nil, tooLarge()
	}
	return body, nil
}

// scrub removes the token from text that the other side wrote.
func (c *Client) scrub(text string) string {
	// Moodle's tokens have 32 characters. Replacing a very short one would garble words.
	if token := c.token(); len(token) >= 8 {
		return strings.ReplaceAll(text, token, "[token]")
	}
	return text
}

// scrubbed is for net/http's errors, which quote a malformed answer.
func (c *Client) scrubbed(err error) error {
	if text := c.scrub(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
