package server

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
)

// Address is where a server is reached.
type Address struct {
	// URL is the origin that clients use, without a slash at the end.
	URL string `json:"url"`
	// Public is true if the administrator gave URL. Requests must then name its
	// host, or this machine.
	Public bool `json:"public"`
	// TrustedProxies are the addresses and networks whose X-Forwarded-For tells
	// the real caller.
	TrustedProxies []string `json:"-"`
}

// Loopback is the default of [Address.TrustedProxies].
var Loopback = []string{"127.0.0.0/8", "::1"}

// NewAddress returns the address of a server on that listener. publicURL may be
// empty.
func NewAddress(listener net.Addr, publicURL string, trustedProxies []string) (Address, error) {
	a := Address{TrustedProxies: trustedProxies, Public: publicURL != ""}
	if err := gin.New().SetTrustedProxies(trustedProxies); err != nil {
		return a, fmt.Errorf("--trusted-proxies takes addresses and networks, such as 10.0.0.5,192.168.0.0/24: %w", err)
	}
	if !a.Public {
		local := *listener.(*net.TCPAddr)
		if local.IP.IsUnspecified() {
			local.IP = net.IPv4(127, 0, 0, 1)
		}
		a.URL = "http://" + local.String()
		return a, nil
	}
	u, err := url.Parse(publicURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" ||
		u.Path != "" && u.Path != "/" && u.Path != "/mcp" {
		return a, errors.New("--public-url must be an origin with no path, such as https://bedel.example.edu")
	}
	a.URL = origin(u)
	return a, nil
}

// origin spells u's origin as a browser would.
func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// checkHost refuses a request for a name that is not this server's, as DNS
// rebinding would send. Without a public URL, a proxy's name cannot be known
// and any passes: every route still asks for its own credential.
func (a Address) checkHost(c *gin.Context) {
	asked := (&url.URL{Host: c.Request.Host}).Hostname()
	public, _ := url.Parse(a.URL) // NewAddress checked it.
	if _, err := netip.ParseAddr(asked); a.Public && err != nil && !isLocal(asked) && !strings.EqualFold(asked, public.Hostname()) {
		refuse(c, http.StatusForbidden, "wrong_host", "the request names a host that is not this server's public URL")
	}
}

// checkOrigin refuses requests from other sites' pages, as MCP requires.
func (a Address) checkOrigin(c *gin.Context) {
	header := c.GetHeader("Origin")
	if header == "" {
		return
	}
	if from, err := url.Parse(header); err != nil || origin(from) != a.URL && !isLocal(from.Hostname()) {
		refuse(c, http.StatusForbidden, "wrong_origin", "pages of other sites may not call this server")
	}
}

func isLocal(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
