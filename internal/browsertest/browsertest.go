// Package browsertest drives pages in a headless Chromium.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// stepTime bounds each step, so that a missing element fails its test and does
// not hang it. It allows for a cold Moodle on a busy machine.
const stepTime = 90 * time.Second

// Browser is one tab with a profile of its own. Its methods fail the test on an
// error. Selectors are CSS, and each step waits for its element to appear.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// Open starts the Chromium on PATH until the test ends, or skips the test. The
// browser reaches only loopback, and accepts any certificate there.
func Open(t testing.TB) *Browser {
	t.Helper()
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
			break
		}
	}
	if path == "" {
		t.Skip("needs a browser: put chromium on PATH")
	}
	// The defaults turn background networking off.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(stepTime),
		chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost"),
	)
	process, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(process)
	t.Cleanup(closeTab)
	// The browser lives as long as the context of its first step.
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	return &Browser{t, tab}
}

// Context is the tab's, for chromedp's own functions.
func (b *Browser) Context() context.Context { return b.tab }

// Run runs any chromedp action and returns its value.
func Run[T any](b *Browser, action chromedp.Action[T]) (value T) {
	b.t.Helper()
	b.step("running an action", func(ctx context.Context) (err error) {
		value, err = chromedp.Run(ctx, action)
		return err
	})
	return value
}

// Visit loads a page and returns its HTTP status.
func (b *Browser) Visit(url string) int {
	b.t.Helper()
	return b.load("visiting "+url, chromedp.Navigate(url))
}

// Follow clicks a link or a button, waits for the page that it leads to, and
// returns that page's HTTP status.
func (b *Browser) Follow(selector string) int {
	b.t.Helper()
	return b.load("following "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Click clicks something that does not leave the page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.do("clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Fill sets the value of an input, a text area or a select.
func (b *Browser) Fill(selector, value string) {
	b.t.Helper()
	b.do("filling "+selector, chromedp.SetValue(chromedp.CSS(selector), value))
}

// Text returns the rendered text of the first match.
func (b *Browser) Text(selector string) (text string) {
	b.t.Helper()
	b.step("reading "+selector, func(ctx context.Context) (err error) {
		text, err = chromedp.Run(ctx, chromedp.Text(chromedp.CSS(selector)))
		return err
	})
	return text
}

// Expect fails the test unless the first match's text holds want.
func (b *Browser) Expect(selector, want string) {
	b.t.Helper()
	if text := b.Text(selector); !strings.Contains(text, want) {
		b.t.Fatalf("%s at %s lacks %q:\n%s", selector, b.URL(), want, text)
	}
}

// URL returns the page's address.
func (b *Browser) URL() string {
	b.t.Helper()
	return Run(b, chromedp.Location())
}

func (b *Browser) do(what string, action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.step(what, func(ctx context.Context) error { return chromedp.Do(ctx, action) })
}

func (b *Browser) load(what string, action chromedp.Action[chromedp.Void]) (status int) {
	b.t.Helper()
	b.step(what, func(ctx context.Context) error {
		response, err := chromedp.RunResponse(ctx, action)
		if response != nil {
			status = int(response.Status)
		}
		return err
	})
	return status
}

func (b *Browser) step(what string, work func(context.Context) error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, stepTime)
	defer cancel()
	if err := work(ctx); err != nil {
		ctx, cancel := context.WithTimeout(b.tab, 5*time.Second)
		defer cancel()
		page, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`)) // Only a help.
		b.t.Fatalf("%s: %v\n%.2000s", what, err, page)
	}
}
