package rest

import (
	"net"
	"testing"
)

func FuzzParseDial(f *testing.F) {
	for _, seed := range []string{"127.0.0.1:80", "https://[::1]", "web:8080/", "user@web", "]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, dial string) {
		scheme, address, err := parseDial(dial, "https")
		if err != nil {
			return
		}
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || scheme != "http" && scheme != "https" {
			t.Errorf("%q gave %s://%s: %v", dial, scheme, address, err)
		}
	})
}
