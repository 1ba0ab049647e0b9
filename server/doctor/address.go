package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/bedel-mcp/bedel/server"
)

// origin is where clients reach the server, or empty if that is not known.
func (e *exam) origin() string {
	if e.PublicURL == "" {
		return e.address.URL
	}
	address, _ := server.NewAddress(nil, e.PublicURL, nil) // The check of the URL reports it.
	return address.URL
}

func (e *exam) publicURL(ctx context.Context) Check {
	const behindProxy = "put a reverse proxy with TLS in front of Bedel, as docs/install.md shows, and give `bedel serve` its address as --public-url"
	if e.PublicURL == "" {
		return warning("there is none, so OAuth and file links work only on this machine", behindProxy)
	}
	address, err := server.NewAddress(nil, e.PublicURL, nil)
	if err != nil {
		return failed(err.Error(), "give Bedel a host name of its own, and that alone as --public-url")
	}
	ours, _ := url.Parse(address.URL) // NewAddress checked it.
	if e.links.REST != nil && strings.HasPrefix(strings.ToLower(e.links.REST.URL())+"/", address.URL+"/") {
		return failed(address.URL+" is Moodle's own origin, where course authors can run scripts", "give Bedel a host name of its own")
	}
	if ours.Scheme != "https" && ours.Hostname() != "localhost" && !net.ParseIP(ours.Hostname()).IsLoopback() {
		return failed(address.URL+" is not https, so keys and passwords travel in the clear", behindProxy)
	}
	check := knock(ctx, address.URL)
	if check.Status == Failed && e.address.URL == "" {
		check.Status = Warning // No server has run yet.
	}
	return check
}

// knock sends a bad key to /mcp. Bedel's refusal shows that the request reached
// it with its Authorization header, and which address it takes for its own.
func knock(ctx context.Context, origin string) Check {
	const fix = "start `bedel serve`, and point the proxy for this name at its --listen address"
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, origin+"/mcp", nil)
	if err != nil {
		return failed(err.Error(), fix)
	}
	req.Header.Set("Authorization", "Bearer doctor")
	req.Close = true
	resp, err := http.DefaultTransport.RoundTrip(req) // It follows no redirect.
	if err != nil {
		return failed(fmt.Sprintf("no answer from %s: %v", origin, err), fix+"; check the name's DNS record and certificate")
	}
	defer resp.Body.Close()
	var refusal struct{ Error string }
	_ = json.NewDecoder(io.LimitReader(resp.Body, 4096)).Decode(&refusal) // Another server's page leaves it empty.
	switch {
	case refusal.Error == "missing_token":
		return failed("the proxy at "+origin+" drops the Authorization header", "have it pass that header on")
	case refusal.Error == "wrong_host", refusal.Error == "invalid_token" && !strings.Contains(resp.Header.Get("WWW-Authenticate"), `"`+origin+"/"):
		return failed("the Bedel at "+origin+" does not know itself by that address", "restart it with --public-url "+origin+", and have the proxy pass Host on unchanged")
	case refusal.Error != "invalid_token":
		return failed(fmt.Sprintf("%s/mcp answers HTTP %d, and not as Bedel does", origin, resp.StatusCode), fix)
	}
	return ok("%s leads to Bedel", origin)
}
