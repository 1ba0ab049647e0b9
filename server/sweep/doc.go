// Package sweep holds tests that try every function of a real Moodle against a
// key's limits. It has no code of its own.
package sweep
