// Package packaging holds the systemd unit, the Debian package's recipe and the
// reverse proxies' configurations, which its test runs.
package packaging
