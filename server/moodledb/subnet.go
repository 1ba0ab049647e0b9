package moodledb

import (
	"net/netip"
	"strconv"
	"strings"
)

// InSubnets reports whether addr is in a comma-separated list of Moodle's IP
// restrictions. For IPv4 and IPv6 alike, an entry is one of:
//
//	10.1.2.3       an address
//	10.1.0.0/16    a network
//	10.1.2.3-40    a range of the last group
//	10.1           the leading groups
//
// An entry that Moodle cannot read matches nothing.
func InSubnets(addr netip.Addr, list string) bool {
	addr = addr.Unmap().WithZone("")
	if !addr.IsValid() || addr == netip.IPv4Unspecified() {
		return false
	}
	for entry := range strings.SplitSeq(list, ",") {
		if inSubnet(addr, trim(entry)) {
			return true
		}
	}
	return false
}

func inSubnet(addr netip.Addr, entry string) bool {
	separator, groups, groupBits := ".", 4, 8
	if addr.Is6() {
		separator, groups, groupBits = ":", 8, 16
	}
	if parts := strings.Split(entry, "/"); len(parts) > 1 {
		mask := trim(parts[1])
		bits, err := strconv.Atoi(mask)
		return err == nil && strconv.Itoa(bits) == mask && netip.PrefixFrom(parseAddr(parts[0]), bits).Contains(addr)
	}
	if from, to, isRange := strings.Cut(entry, "-"); isRange {
		first := parseAddr(from)
		if first.BitLen() != addr.BitLen() {
			return false
		}
		text := first.StringExpanded()
		last := parseAddr(text[:strings.LastIndex(text, separator)+1] + trim(to))
		return last.IsValid() && first.Compare(addr) <= 0 && addr.Compare(last) <= 0
	}
	leading, open := strings.CutSuffix(entry, separator)
	if whole := parseAddr(entry); whole.IsValid() && !open {
		return whole == addr
	}
	count := strings.Count(leading, separator) + 1
	// Moodle reads "2001:db8" and "2001:", but not "2001:db8:" or "2001".
	if count > groups || addr.Is6() && open != (count == 1) {
		return false
	}
	network := parseAddr(leading + strings.Repeat(separator+"0", groups-count))
	return netip.PrefixFrom(network, count*groupBits).Contains(addr)
}

// parseAddr returns the zero Addr for what Moodle would not take as an address.
func parseAddr(text string) netip.Addr {
	text = trim(text)
	if colons := strings.Count(text, ":"); colons > 0 {
		addr, err := netip.ParseAddr(text)
		if err != nil || addr.Zone() != "" || colons >= 7 && strings.Contains(text, "::") {
			return netip.Addr{}
		}
		return addr
	}
	// Unlike netip, Moodle allows leading zeros.
	var octets [4]byte
	parts := strings.Split(text, ".")
	if len(parts) != len(octets) {
		return netip.Addr{}
	}
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || len(part) > 3 {
			return netip.Addr{}
		}
		octets[i] = byte(n)
	}
	return netip.AddrFrom4(octets)
}

// trim removes what PHP counts as white space.
func trim(s string) string { return strings.Trim(s, " \t\n\r\x00\v") }
