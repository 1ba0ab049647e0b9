package server

import (
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/edits"
	"github.com/bedel-mcp/bedel/server/fast"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/implied"
	"github.com/bedel-mcp/bedel/server/isolate"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/reports"
	"github.com/bedel-mcp/bedel/server/writes"
)

// extensions lists the built-in tools and what Bedel adds to Moodle's functions.
// It only defines them, so it also works on a zero Server.
func (s *Server) extensions() []gateway.Extension {
	var all []gateway.Extension
	all = append(all, s.Files.Extensions()...)
	all = append(all, implied.Extensions()...)
	all = append(all, fast.Extensions()...)
	all = append(all, reports.Extensions()...)
	all = append(all, pluginsite.Extensions(s.Files)...)
	all = append(all, writes.Extensions()...)
	all = append(all, edits.Extensions(s.Files, isolate.Limits{Time: s.Settings.Files.DocumentTime.Duration, Memory: s.Settings.Limits.ChildMemory.Bytes})...)
	return all
}

// Entries returns the functions of a catalogue and the built-in tools, sorted
// by name, for commands that have no site to ask.
func Entries(cat *catalog.Catalog) []catalog.Entry {
	return policy.Merge(cat.Entries(), gateway.Builtins(new(Server).extensions()))
}
