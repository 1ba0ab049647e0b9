package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server/site"
)

// requestTime bounds one request to a web server.
const requestTime = 15 * time.Second

var errNotTried = errors.New("not tried")

// route checks that requests arrive with the Host and scheme that Moodle expects.
func (e *exam) route(ctx context.Context) Check {
	e.restErr = errNotTried
	switch {
	case e.links.RESTErr != nil:
		return failed(e.links.RESTErr.Error(), "correct --moodle-url, --moodle-dial or --moodle-host")
	case e.links.REST == nil:
		return skipped("only PHP can say where the site is")
	case e.links.SSLProxy && !strings.HasPrefix(e.links.REST.URL(), "https:"):
		return failed("$CFG->sslproxy is on, but $CFG->wwwroot is not https, so Moodle refuses every request", "in config.php, make wwwroot https or remove sslproxy")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	err := site.ProbeREST(ctx, e.links.REST)
	refusal, refused := errors.AsType[*rest.Error](err)
	status, answered := errors.AsType[*rest.StatusError](err)
	const plainHTTP = "if a proxy ends TLS, set $CFG->sslproxy = true in config.php; otherwise give --moodle-dial the web server's TLS port"
	switch {
	case refused && refusal.Code == "reverseproxyabused":
		return failed("$CFG->reverseproxy is on, and Moodle got its public name as Host",
			"give --moodle-dial the web server's own address and --moodle-host its internal name; if no proxy rewrites Host, remove reverseproxy from config.php")
	case errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError)) || refused && refusal.Code == "sslonlyaccess":
		return failed("$CFG->wwwroot is https, but the web server speaks plain HTTP there", plainHTTP)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return failed(err.Error(), "renew the site's certificate, or add its authority to this machine's, or go round TLS with --moodle-dial")
	case refused && refusal.Code == "requirecorrectaccess", answered && status.Status/100 == 3:
		return failed(err.Error(), "send the host and port of $CFG->wwwroot: drop --moodle-host and correct --moodle-url. Behind a proxy that rewrites Host, set $CFG->reverseproxy. For https, "+plainHTTP)
	case err != nil && !refused && (!answered || status.Status == http.StatusNotFound):
		return failed(err.Error(), "start the web server; if this machine cannot reach Moodle by its public address, give --moodle-dial the web server's own, such as 127.0.0.1:80")
	}
	e.restErr = err
	return ok("%s answers (reverseproxy %s, sslproxy %s)", e.links.REST.URL(), e.setting(e.links.ReverseProxy), e.setting(e.links.SSLProxy))
}

func (e *exam) setting(on bool) string {
	switch {
	case on:
		return "on"
	case e.host == nil:
		return "unknown"
	}
	return "off"
}

func (e *exam) rest(ctx context.Context) Check {
	status, answered := errors.AsType[*rest.StatusError](e.restErr)
	switch {
	case e.restErr == nil:
		return ok("the REST server is on")
	case errors.Is(e.restErr, errNotTried):
		return skipped("it needs a way to the web server")
	case answered && status.Maintenance:
		return failed("the site is in maintenance", "when the work is done, run `php admin/cli/maintenance.php --disable`")
	case answered && status.Status == http.StatusForbidden && e.untouched(ctx):
		return warning("web services are not on yet", setUp)
	case answered && status.Status == http.StatusForbidden:
		return failed(e.restErr.Error(), setUp+". If it finds nothing to change, let webservice/rest/server.php through the web server and any firewall")
	}
	return failed(e.restErr.Error(), "read the error logs of the web server and PHP for this request")
}
