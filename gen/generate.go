package gen

import "embed"

// With BEDEL_MOODLE set this reads that site; without it, catalog.json.
//go:generate go run ../cmd/bedel-gen --out . --save-catalog

// Runtime holds the source of package rest, which the generator copies into
// other modules. The files are listed because a pattern would take in the tests.
//
//go:embed rest/arguments.go rest/client.go rest/errors.go rest/form.go rest/layout.go
//go:embed rest/reply.go rest/rest.go rest/result.go rest/route.go
var Runtime embed.FS
