package site

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
)

// source is where a site's catalogue comes from.
type source interface {
	// stamp changes when the source does, apart from any change in Moodle.
	stamp() string
	load(ctx context.Context, fingerprint string) (*catalog.Catalog, error)
	// lastGood returns an earlier catalogue, or nil.
	lastGood() *catalog.Catalog
	// stale says how a freshly loaded catalogue differs from the site, if it does.
	stale(*catalog.Catalog, state) error
}

// introspected reads the catalogue from the site, through a cache.
type introspected struct {
	php           *introspect.PHP
	cacheDir, url string
}

// stamp is Bedel's version, since another Bedel may describe a site otherwise.
func (introspected) stamp() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

func (i introspected) load(ctx context.Context, fingerprint string) (*catalog.Catalog, error) {
	if i.cacheDir == "" {
		return introspect.Catalog(ctx, i.php)
	}
	path := filepath.Join(i.cacheDir, i.prefix()+fingerprint+".json")
	if cat, err := catalog.Load(path); err == nil {
		return cat, nil
	}
	cat, err := introspect.Catalog(ctx, i.php)
	if err != nil {
		return nil, err
	}
	// A cache that cannot be written costs only time.
	if os.MkdirAll(i.cacheDir, 0o700) == nil && cat.Save(path) == nil {
		for _, old := range i.cached() {
			if old != path {
				os.Remove(old)
			}
		}
	}
	return cat, nil
}

func (i introspected) lastGood() *catalog.Catalog {
	for _, path := range i.cached() {
		if cat, err := catalog.Load(path); err == nil {
			return cat
		}
	}
	return nil
}

func (introspected) stale(*catalog.Catalog, state) error { return nil }

// prefix keeps apart the files of sites that share a directory.
func (i introspected) prefix() string { return "catalog-" + digest(i.url) + "-" }

func (i introspected) cached() []string {
	entries, _ := os.ReadDir(i.cacheDir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), i.prefix()) {
			paths = append(paths, filepath.Join(i.cacheDir, entry.Name()))
		}
	}
	return paths
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x", sum[:12])
}

// file is the path of a catalogue that someone else keeps up to date.
type file string

func (f file) stamp() string {
	info, err := os.Stat(string(f))
	if err != nil {
		return "" // For load to explain.
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (f file) load(context.Context, string) (*catalog.Catalog, error) { return catalog.Load(string(f)) }

func (file) lastGood() *catalog.Catalog { return nil }

func (f file) stale(cat *catalog.Catalog, site state) error {
	release, _, _ := strings.Cut(site.settings["release"], " ")
	functions := len(cat.Functions) + len(cat.Skipped)
	if cat.Release == release && functions == site.functions {
		return nil
	}
	return fmt.Errorf("%s describes Moodle %s with %d functions, but the site is %s with %d: write it again with `bedel introspect`",
		f, cat.Release, functions, release, site.functions)
}
