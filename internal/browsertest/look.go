package browsertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Strict fails the test when a page's script throws or breaks its content policy.
func (b *Browser) Strict() {
	b.t.Helper()
	b.step("listening", func(context.Context) error {
		return chromedp.Listen(b.tab, func(event any) {
			switch e := event.(type) {
			case *runtime.EventExceptionThrown:
				b.t.Errorf("a script failed: %v", e.ExceptionDetails)
			case *log.EventEntryAdded:
				if strings.Contains(e.Entry.Text, "Content Security Policy") {
					b.t.Error(e.Entry.Text)
				}
			}
		})
	})
}

const faults = `[
	document.documentElement.scrollWidth > document.documentElement.clientWidth && "it scrolls sideways",
	[...document.querySelectorAll(".card")].some(c => c.scrollWidth > c.clientWidth) && "a card scrolls sideways",
	document.querySelectorAll("h1").length !== 1 && "it needs one h1",
	document.body.textContent.includes("⟦") && "a message is missing",
	...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].map(c => !c.labels.length && !c.ariaLabel && c.name + " has no label"),
].filter(Boolean).join("; ")`

// Look checks one of Bedel's pages on a phone and on a desktop. If
// BEDEL_TEST_SCREENSHOTS names a directory, it saves each in light and dark.
func (b *Browser) Look(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1280} {
		Run(b, chromedp.EmulateViewport(width, 980))
		if found := Run(b, chromedp.Evaluate[string](faults)); found != "" {
			b.t.Errorf("%s at %d pixels: %s", name, width, found)
		}
		dir := os.Getenv("BEDEL_TEST_SCREENSHOTS")
		if dir == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			b.step("saving a screenshot", func(ctx context.Context) error {
				media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
				if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, media); err != nil {
					return err
				}
				return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), Run(b, chromedp.FullScreenshot(100)), 0o644)
			})
		}
	}
}
