package model

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client is how providers are reached. It follows no redirect, which would take
// the conversation and the key to an address that nobody entered.
var Client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("the address redirects, which is never followed: enter the final one")
	},
	Transport: bounded{&http.Transport{
		Proxy:               tunnel,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     time.Minute,
		ForceAttemptHTTP2:   true,
	}},
}

// tunnel uses the host's proxy only for https, which the proxy cannot read.
func tunnel(req *http.Request) (*url.URL, error) {
	if req.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(req)
}

// maxResponse is far more than the events of the longest reply.
const maxResponse = 16 << 20

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		resp.Body.Close()
		return nil, errors.New("the address answers with a web page, not with the model's API")
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxResponse)
	return resp, nil
}
