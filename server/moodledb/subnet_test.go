package moodledb

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

var subnetCases = []struct {
	addr    string
	in, out []string
}{
	{"10.1.2.3",
		[]string{"10.1.2.3", " 010.001.002.003 ", "10.1.2.3.", "10", "10.1", "10.1.", "10.0.0.0/8", "10.9.9.9 / 8", "0.0.0.0/0", "10.1.2.3-3", "10.1.2.1 - 40", "x,,10.1.2"},
		[]string{"", "10.1.2.30", "1", "10.1.2.4-9", "10.1.2.9-1", "10.1.2.0-256", "10.1.2.0-10.1.2.9", "10/8", "10.0.0.0/33", "10.0.0.0/08", "10.0.0.0/", "::/0", "10.*", "10.1.2.3\n10.1.2.4"}},
	{"2001:db8::a:5",
		[]string{"2001:DB8:0:0:0:0:A:5", "2001:db8", "2001:", "2001:db8::/33", "::/0", "2001:db8::a:1-ff"},
		[]string{"2001", "2001:db8:", "2001:db8::", "2001:db9::/32", "2001:db8::a:6-ff", "0.0.0.0/0", "2001:db8::a:5%eth0"}},
	{"0.0.0.0", nil, []string{"0.0.0.0/0"}},
}

func TestInSubnets(t *testing.T) {
	for _, tt := range subnetCases {
		for want, lists := range map[bool][]string{true: tt.in, false: tt.out} {
			for _, list := range lists {
				if InSubnets(netip.MustParseAddr(tt.addr), list) != want {
					t.Errorf("%s in %q: want %v", tt.addr, list, want)
				}
			}
		}
	}
	if !InSubnets(netip.MustParseAddr("::ffff:10.1.2.3"), "10.1") || InSubnets(netip.Addr{}, "0.0.0.0/0,::/0") {
		t.Error("a mapped address must count as IPv4, and an unknown one must match nothing")
	}
}

// randomRestriction returns an address and an entry that is close to it, in any
// of Moodle's forms and sometimes mistyped.
func randomRestriction(r *rand.Rand) (netip.Addr, string) {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	raw := make([]byte, []int{4, 16}[r.IntN(2)])
	for i := range raw {
		raw[i] = []byte{0, 0, 0, 1, 10, 200, 254}[r.IntN(7)]
	}
	addr, _ := netip.AddrFromSlice(raw)
	raw[r.IntN(len(raw))] ^= byte(r.IntN(2) << r.IntN(8))
	near, _ := netip.AddrFromSlice(raw)
	separator, last := ".", fmt.Sprint(r.IntN(300))
	if near.Is6() {
		separator, last = ":", fmt.Sprintf("%x", r.IntN(70000))
	}
	text := pick(near.String(), near.StringExpanded(), strings.ToUpper(near.String()))
	groups := strings.Split(text, separator)
	entry := pick(text, fmt.Sprintf("%s/%d", text, r.IntN(near.BitLen()+3)), text+"-"+last,
		strings.Join(groups[:1+r.IntN(len(groups))], separator)+pick("", separator))
	if i := r.IntN(len(entry) + 1); r.IntN(3) == 0 {
		entry = entry[:i] + pick(" ", "0", "-", "/", ",", "+", "x", separator) + entry[i:]
	}
	return addr, entry
}

func TestInSubnetsAgreesWithMoodle(t *testing.T) {
	moodle := moodletest.Open(t)
	var cases [][2]string
	for _, tt := range subnetCases {
		for _, list := range append(tt.in, tt.out...) {
			cases = append(cases, [2]string{tt.addr, list})
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		addr, entry := randomRestriction(r)
		// Moodle cannot read every short spelling of the caller's own address.
		cases = append(cases, [2]string{addr.StringExpanded(), entry})
	}
	var want []bool
	moodle.Run(t, `<?php return array_map(function ($case) {
		try { return @address_in_subnet(...$case); } catch (Throwable $e) { return false; }
	}, $input);`, cases, &want)
	admitted, stricter := 0, 0
	for i, c := range cases {
		got := InSubnets(netip.MustParseAddr(c[0]), c[1])
		// Moodle makes something of stray colons, such as a second "::".
		malformed := strings.Count(c[1], "::") > 1 || strings.Contains(c[1], ":::") || strings.Contains(c[1], "::") && strayColon.MatchString(c[1])
		switch {
		case got == want[i] && got:
			admitted++
		case want[i] && !got && malformed:
			stricter++
		case got != want[i]:
			t.Errorf("%s in %q: got %v, Moodle says %v", c[0], c[1], got, want[i])
		}
	}
	t.Logf("%d cases: %d admitted by both, %d malformed entries admitted by Moodle alone", len(cases), admitted, stricter)
	if admitted < len(cases)/4 {
		t.Error("too few cases match to show anything")
	}
}

var strayColon = regexp.MustCompile(`(^|[, ]):[^:]|[^:]:($|[-/, ])`)

func FuzzInSubnets(f *testing.F) {
	f.Add("10.1.2.1-40, 2001:db8::/32, 10.1.")
	f.Fuzz(func(t *testing.T, list string) {
		for _, addr := range []netip.Addr{netip.MustParseAddr("10.1.2.3"), netip.MustParseAddr("2001:db8::1")} {
			if InSubnets(addr, list) != InSubnets(addr, "nonsense,"+list+",") || !InSubnets(addr, list+","+addr.String()) {
				t.Errorf("entries of %q affect each other", list)
			}
		}
	})
}
