package oauth

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/sync/semaphore"
)

const (
	maxFetchTime = 5 * time.Second
	maxFetches   = 32
)

// guard admits only public addresses. It is asked about the address being
// dialled, so a name that resolves differently the second time gains nothing.
var guard = ssrf.New(ssrf.WithPorts(443))

// documents fetches client ID metadata documents. A document is needed once for
// each consent, so none is kept.
type documents struct {
	client *http.Client
	slots  *semaphore.Weighted
}

func newDocuments() *documents {
	return &documents{slots: semaphore.NewWeighted(maxFetches), client: &http.Client{
		// No proxy: the guard would see its address, not the document's.
		Transport: &http.Transport{
			DialContext:       (&net.Dialer{Control: guard.Safe, Timeout: maxFetchTime}).DialContext,
			DisableKeepAlives: true, MaxResponseHeaderBytes: maxBody, TLSHandshakeTimeout: maxFetchTime,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

var (
	errDocumentURL = fault{"invalid_client", "a client_id that is a URL must be https and have a path, without dot segments, a user or a fragment"}
	// One answer for every cause, so that it tells nothing of this network.
	errNoDocument = fault{"invalid_client", "the client's metadata document could not be fetched: it must be at a public address on port 443, " +
		"and answer within 5 seconds without a redirect. If this server cannot reach the internet, its administrator should turn oauth.metadata_documents off"}
	errOtherDocument = fault{"invalid_client", "the client_id in the client's metadata document is not the document's own URL"}
)

func (d *documents) fetch(ctx context.Context, id string) (client, error) {
	u := parseURI(id)
	if u == nil || u.Scheme != "https" || u.Hostname() == "" || len(u.Path) < 2 ||
		slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." }) {
		return client{}, errDocumentURL
	}
	ctx, cancel := context.WithTimeout(ctx, maxFetchTime)
	defer cancel()
	if d.slots.Acquire(ctx, 1) != nil {
		return client{}, errNoDocument
	}
	defer d.slots.Release(1)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, id, http.NoBody)
	if err != nil {
		return client{}, errDocumentURL
	}
	req.Header.Set("Accept", "application/json")
	resp, err := d.client.Do(req)
	if err != nil {
		return client{}, errNoDocument
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return client{}, errNoDocument
	}
	c, err := parseClient(resp.Body)
	if err == nil && c.ID != id {
		return client{}, errOtherDocument
	}
	return c, err
}
