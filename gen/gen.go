// Package gen holds the reference catalogue. The typed wrappers and JSON
// Schemas generated from it are in the directories below.
package gen

import _ "embed" // For Catalog.

// Catalog is the reference catalogue as `bedel introspect` writes it: Moodle
// 5.1 with local_mcpconnector, signatures only.
//
//go:embed catalog.json
var Catalog []byte
