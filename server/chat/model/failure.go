package model

import (
	"net/http"
	"regexp"
	"strings"
)

// Cause is why a request failed, as far as a person can act on it.
type Cause string

// The causes.
const (
	Unreachable  Cause = "unreachable"
	Unauthorised Cause = "unauthorised"
	NoQuota      Cause = "no_quota"
	RateLimited  Cause = "rate_limited"
	Overloaded   Cause = "overloaded"
	TooLong      Cause = "too_long"
	// Cut is a stream that ended, or stopped making sense, before the reply did.
	Cut Cause = "cut"
	// Declined is a reply that the model or the provider's filter ended.
	Declined Cause = "declined"
	// Rejected is any other refusal of the request.
	Rejected Cause = "rejected"
)

// Failure is a request that gave no whole reply.
type Failure struct {
	Cause Cause
	// Detail is the provider's own words, if they help. It never holds the key.
	Detail string
}

func (f *Failure) Error() string { return strings.TrimSuffix(string(f.Cause)+": "+f.Detail, ": ") }

// No status or code marks these on every server, so the wording counts too.
var (
	tooLong = regexp.MustCompile(`(?i)prompt is too long|context.(length|size|window|limit)|request_too_large`)
	noQuota = regexp.MustCompile(`(?i)insufficient_quota|billing_error|credit balance`)
)

// Refusal classifies a provider's error by its HTTP status, its type or code, and
// its message. An error within a stream has a status below 300.
func (e Endpoint) Refusal(status int, code, message string) *Failure {
	var cause Cause
	switch words := code + " " + message; {
	case status == http.StatusUnauthorized:
		return &Failure{Cause: Unauthorised} // The message may quote a part of the key.
	case status == http.StatusPaymentRequired || noQuota.MatchString(words):
		cause = NoQuota
	case status == http.StatusTooManyRequests || strings.Contains(code, "rate_limit"):
		cause = RateLimited
	case status == http.StatusRequestEntityTooLarge || tooLong.MatchString(words):
		cause = TooLong
	case strings.Contains(code, "content_filter"):
		cause = Declined
	case status >= http.StatusInternalServerError || status < http.StatusMultipleChoices:
		cause = Overloaded
	default:
		cause = Rejected
	}
	if message == "" {
		message = http.StatusText(status)
	}
	return e.Failure(cause, message)
}

const maxDetail = 300

// Failure returns a failure whose detail is fit to be shown.
func (e Endpoint) Failure(cause Cause, detail string) *Failure {
	if e.Key != "" {
		detail = strings.ReplaceAll(detail, e.Key, "…")
	}
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return &Failure{cause, detail}
}
