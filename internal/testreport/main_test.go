package main

import (
	"strings"
	"testing"
)

func TestReportShowsFailuresAndWhyTestsWereSkipped(t *testing.T) {
	var out strings.Builder
	err := report(&out, strings.NewReader(`
		{"Action":"output","Package":"p","Test":"A","Output":"quiet\n"} {"Action":"pass","Package":"p","Test":"A"}
		{"Action":"output","Package":"p","Test":"B","Output":"    b_test.go:3: needs a site\n"} {"Action":"skip","Package":"p","Test":"B"}
		{"Action":"output","Package":"p","Test":"C","Output":"wrong\n"} {"Action":"fail","Package":"p","Test":"C"}
		{"Action":"output","Package":"p","Test":"D","Output":"panic\n"}`))
	if want := "wrong\npanic\nskipped 1: needs a site\n1 passed, 1 failed, 1 skipped\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
