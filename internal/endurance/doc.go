// Package endurance holds the tests that run the real binary under load, through
// faults, past its limits and against the MCP conformance suite. They take
// minutes, so they run only when given -bedel. docs/reliability.md has the method.
package endurance
