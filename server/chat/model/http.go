package model

import (
	"net"
	"net/http"
	"net/url"
	"time"
)

// Client is how providers are reached. It follows no redirect, which would take
// the conversation and the key to an address that nobody entered.
var Client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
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
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxResponse)
	}
	return resp, err
}
