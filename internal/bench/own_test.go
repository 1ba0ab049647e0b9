package main

import (
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	bedel "github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// BenchmarkOwnTime runs the calls in one process against the instant stand-in,
// for -cpuprofile.
func BenchmarkOwnTime(b *testing.B) {
	site := moodletest.Open(b)
	school, instant := site.School(b), standIn(site.URL)
	defer instant.Close()
	s := servertest.Real(b, func(config *bedel.Config) {
		var err error
		if config.Site.REST, err = rest.New(rest.Config{URL: site.URL, Dial: instant.URL}, ""); err != nil {
			b.Fatal(err)
		}
	})
	m := mcpClient{s.Address.URL + "/mcp", s.Key(b, keys.Spec{User: "teacher"}).JWT}
	for _, j := range calls(school) {
		b.Run(j.name, func(b *testing.B) {
			ms, err := timed(b.N, func(t *trial) (any, error) { return j.bedel(b.Context(), m, t) })
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(ms, "median-ms")
			b.ReportMetric(0, "ns/op") // It would count the first call, which reaches Moodle.
		})
	}
}
