// Package metrics counts what a server does, for Prometheus. No label holds
// text that a client chose, or names a key or a person.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/site"
)

// seconds are the bounds of the histograms, up to the longest call.
var seconds = []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, 330}

// Metrics are one server's figures. They are safe for concurrent use.
type Metrics struct {
	set  *metrics.Set
	open atomic.Int64
}

// New starts counting for a server of that version and site.
func New(version string, s *site.Site) *Metrics {
	m := &Metrics{set: metrics.NewSet()}
	m.set.NewGauge(fmt.Sprintf("bedel_build_info{version=%q}", version), func() float64 { return 1 })
	m.set.NewGauge("bedel_http_requests_open", func() float64 { return float64(m.open.Load()) })
	for name, holds := range map[string]func(site.Status) bool{
		"bedel_moodle_maintenance": func(s site.Status) bool { return s.Maintenance || s.Upgrading },
		"bedel_catalogue_stale":    func(s site.Status) bool { return s.CatalogErr != nil },
	} {
		m.set.NewGauge(name, func() float64 {
			if holds(s.Status()) {
				return 1
			}
			return 0
		})
	}
	return m
}

// Request counts an HTTP request as open until answered is called, with one of
// the router's patterns.
func (m *Metrics) Request() (answered func(route string, status int, took time.Duration)) {
	m.open.Add(1)
	return m.answered
}

func (m *Metrics) answered(route string, status int, took time.Duration) {
	m.open.Add(-1)
	m.set.GetOrCreateCounter(`bedel_http_requests_total{route="` + route + `",status="` + strconv.Itoa(status) + `"}`).Inc()
	m.set.GetOrCreatePrometheusHistogramExt(`bedel_http_request_duration_seconds{route="`+route+`"}`, seconds).Update(took.Seconds())
}

// Call counts a call that has ended.
func (m *Metrics) Call(r *audit.Record) {
	m.set.GetOrCreateCounter(`bedel_calls_total{effect="` + r.Effect + `",outcome="` + string(r.Outcome) + `"}`).Inc()
	m.set.GetOrCreatePrometheusHistogramExt(`bedel_call_duration_seconds{effect="`+r.Effect+`"}`, seconds).Update(r.Duration.Seconds())
}

// Handler answers GET /metrics.
func (m *Metrics) Handler() http.Handler {
	metrics.ExposeMetadata(true)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		m.set.WritePrometheus(w)
		metrics.WriteProcessMetrics(w)
		metrics.WriteFDMetrics(w)
	})
	return mux
}

// Listen opens the listener for [Metrics.Handler]. That asks for no credential,
// so any address but a loopback one is refused.
func Listen(address string) (net.Listener, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !local.IP.IsLoopback() {
		return nil, fmt.Errorf("--metrics-listen takes a loopback address, such as 127.0.0.1:8701, and not %q: metrics have no password", address)
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	return listener, nil
}
