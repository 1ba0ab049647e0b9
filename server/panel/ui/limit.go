package ui

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/httprate"
)

// Limiter allows so many requests in a sliding window. Each process counts its own.
type Limiter struct{ counts *httprate.RateLimiter }

// NewLimiter returns a limiter of n requests per window.
func NewLimiter(n int, window time.Duration) *Limiter {
	return &Limiter{httprate.NewRateLimiter(n, window)}
}

// Exceeded counts a request under key. Past the limit it sets Retry-After and
// returns true; the caller answers.
func (l *Limiter) Exceeded(c *gin.Context, key string) bool {
	return l.counts.OnLimit(c.Writer, c.Request, key)
}

// ByAddress is middleware for [Web.Routes] that limits each caller.
func (l *Limiter) ByAddress(c *gin.Context) {
	if l.Exceeded(c, AddressKey(c)) {
		TooMany(c)
	}
}

// TooMany answers that the visitor must wait.
func TooMany(c *gin.Context) {
	Refuse(c, http.StatusTooManyRequests, tr(c.Request.Context(), "too_many"))
}

// AddressKey is the caller's address or, since one IPv6 subscriber has a whole
// /64, that network.
func AddressKey(c *gin.Context) string {
	addr := Caller(c)
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}

// Caller is the real caller's address, or the zero Addr if it cannot be told.
func Caller(c *gin.Context) netip.Addr {
	addr, _ := netip.ParseAddr(c.ClientIP())
	return addr.Unmap()
}
