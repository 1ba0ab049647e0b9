package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// route carries requests for a site's public address to where it really listens.
type route struct {
	root      *url.URL
	scheme    string
	host      string
	dial      string
	transport *http.Transport
}

func newRoute(cfg Config) (*route, error) {
	// The errors do not quote the address: a pasted one may hold a token.
	root, err := url.Parse(strings.TrimSpace(cfg.URL))
	if err != nil || !isHTTP(root) {
		return nil, errors.New("the Moodle URL must be the site's address, such as https://moodle.example.edu")
	}
	if root.User != nil || root.RawQuery != "" || root.Fragment != "" {
		return nil, errors.New("the Moodle URL must be the site's address alone, with no user name, query or fragment")
	}
	root = &url.URL{Scheme: root.Scheme, Host: root.Host, Path: strings.TrimSuffix(strings.TrimRight(root.Path, "/"), serverScript)}

	r := &route{root: root, scheme: root.Scheme, host: cmp.Or(strings.TrimSpace(cfg.Host), root.Host)}
	if u, err := url.Parse("//" + r.host); err != nil || u.Host != r.host {
		return nil, errors.New("the Host must be a name with an optional port, such as moodle.internal:8080")
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	r.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// Setting this also keeps to HTTP/1.1. HTTP/2 repeats requests by rules of its own.
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 32,
		// Apache closes an idle connection after 5 s, and a write that crossed the
		// close would have an unknown outcome.
		IdleConnTimeout: 4 * time.Second,
	}
	if dial := strings.TrimSpace(cfg.Dial); dial != "" {
		if r.scheme, r.dial, err = parseDial(dial, root.Scheme); err != nil {
			return nil, err
		}
		r.transport.Proxy = nil
		r.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, r.dial)
		}
	}
	// Close by, compressing a reply takes longer than sending it.
	r.transport.DisableCompression = r.dial != "" || root.Hostname() == "localhost" || net.ParseIP(root.Hostname()).IsLoopback()
	return r, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.ContainsAny(u.Hostname(), "[]")
}

func parseDial(dial, siteScheme string) (scheme, address string, err error) {
	explicit := strings.Contains(dial, "://")
	if !explicit {
		dial = siteScheme + "://" + dial
	}
	u, err := url.Parse(dial)
	if err != nil || !isHTTP(u) || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return "", "", errors.New("the address to dial must be a host and port, such as 127.0.0.1:80")
	}
	scheme, port := u.Scheme, u.Port()
	for name, usual := range map[string]string{"http": "80", "https": "443"} {
		if u.Port() == "" && name == u.Scheme {
			port = usual
		} else if u.Port() == usual && !explicit {
			scheme = name
		}
	}
	return scheme, net.JoinHostPort(u.Hostname(), port), nil
}

// String describes the route for error messages.
func (r *route) String() string {
	s := r.root.String()
	if r.dial != "" {
		s += " by way of " + r.scheme + "://" + r.dial
	}
	if r.host != r.root.Host {
		s += " with Host " + r.host
	}
	return s
}

// RoundTrip sends a request for an address under the site's.
func (r *route) RoundTrip(req *http.Request) (*http.Response, error) {
	u := req.URL
	if u.Scheme != r.root.Scheme || !strings.EqualFold(u.Host, r.root.Host) || !strings.HasPrefix(path.Clean("/"+u.Path)+"/", r.root.Path+"/") {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, fmt.Errorf("the address is not under the site's, %s", r.root)
	}
	return r.send(req.Clone(req.Context()))
}

// send changes req to follow the route, and sends it.
func (r *route) send(req *http.Request) (*http.Response, error) {
	req.URL.Scheme = r.scheme
	req.Host = r.host
	return r.transport.RoundTrip(req)
}
