// Package plugincontract is what Bedel and the Moodle plugin local_mcpconnector
// agree on: the panel API, how its requests are signed, and the signatures of
// the plugin's functions.
package plugincontract

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config oapi-codegen.yaml openapi.yaml

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// SignatureHeader carries a request's signature.
const SignatureHeader = "X-Panel-Signature"

// Window is how far a signature's time may be from the panel's clock.
const Window = 300 * time.Second

// Errors of [Verify].
var (
	ErrUnsigned = errors.New("the request has no signature of the form t=SECONDS,v1=HEX")
	ErrForged   = errors.New("the signature was not made with this server's panel secret")
	ErrStale    = errors.New("the request's time is over five minutes from this server's: check both clocks")
)

// Stamp identifies a signed request.
type Stamp struct {
	// Time is when the sender's clock said that it was signed, to the second.
	Time time.Time
	// Digest is equal for requests with the same time and body, however their
	// headers are spelled.
	Digest string
}

// Sign returns the [SignatureHeader] that the plugin would send.
func Sign(secret string, at time.Time, body []byte) string {
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac(secret, at.Unix(), body))
}

// Verify checks a [SignatureHeader] against the raw body, in constant time.
func Verify(secret, header string, body []byte, now time.Time) (Stamp, error) {
	timeText, sumText, _ := strings.Cut(header, ",v1=")
	timeText, hasTime := strings.CutPrefix(timeText, "t=")
	seconds, timeErr := strconv.ParseInt(timeText, 10, 64)
	sum, sumErr := hex.DecodeString(sumText)
	if !hasTime || timeErr != nil || sumErr != nil || len(sum) == 0 {
		return Stamp{}, ErrUnsigned
	}
	if !hmac.Equal(sum, mac(secret, seconds, body)) {
		return Stamp{}, ErrForged
	}
	if window := int64(Window.Seconds()); seconds < now.Unix()-window || seconds > now.Unix()+window {
		return Stamp{}, ErrStale
	}
	// Hashed again, so that a stored digest cannot be sent as a signature.
	digest := sha256.Sum256(sum)
	return Stamp{time.Unix(seconds, 0), hex.EncodeToString(digest[:])}, nil
}

func mac(secret string, seconds int64, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(h, "%d.", seconds)
	h.Write(body)
	return h.Sum(nil)
}

// Envelope is what any request's body says about itself.
type Envelope struct {
	License string
	// Path is the one path that the body belongs to, or empty. The signature
	// leaves the path out, so a suspension could otherwise be sent on as a
	// revocation.
	Path string
}

// telltales give each path a field that no body for a later path has.
var telltales = []struct{ field, path string }{
	{"moodleUrl", "verify"},
	{"state", "oauth/deliver"},
	{"name", "keys"},
	{"createdBy", "keys/list"},
	{"suspend", "keys/suspend"},
	{"keyId", "keys/revoke"},
	{"reason", "keys/revoke-all"},
	{"pluginRelease", "telemetry"},
}

// Open reads a body's envelope.
func Open(body []byte) (Envelope, error) {
	var fields map[string]any
	if err := json.Unmarshal(body, &fields); err != nil {
		return Envelope{}, errors.New("the body is not a JSON object")
	}
	var e Envelope
	e.License, _ = fields["licenseKey"].(string)
	for _, t := range telltales {
		if fields[t.field] != nil {
			e.Path = "/api/moodle/" + t.path
			break
		}
	}
	return e, nil
}
