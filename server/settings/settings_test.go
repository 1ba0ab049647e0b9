package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/settings"
)

func load(t *testing.T, text string) (settings.Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), settings.FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return settings.Load(path)
}

func TestFileIsLaidOverTheDefaults(t *testing.T) {
	const clean = "[limits]\neach = 50\nreply_size = \"1 MiB\"\naudit_retention = \"30 Days\"\n\n[effects]\nlocal_x_get_y = \"Write\"\n"
	want := settings.Default().Limits
	want.Each, want.ReplySize.Bytes, want.AuditRetention.Duration = 50, 1<<20, 30*24*time.Hour
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		got, err := load(t, text)
		if err != nil || got.Limits != want || got.Effects["local_x_get_y"].Effect != catalog.Write {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"[limits]\neech = 5":                 ":2: there is no setting limits.eech",
		"[limits]\neach = 0":                 "limits.each must be above zero",
		"[limits]\npage_characters = 10":     "at least 1000",
		"[limits]\ncall_time = 120":          "not a length of time",
		"[limits]\nreply_size = \"1,5 GiB\"": "not a size",
		"[effects]\nlocal_x = \"harmless\"":  `unknown effect "harmless"`,
		"[effects]\nlocal_x = 1":             `unknown effect "1"`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"90d": 90 * day, " 90 Days ": 90 * day, "2w": 14 * day, "1.5d": 36 * time.Hour, "1h 30m": 90 * time.Minute,
		"30min": 30 * time.Minute, "2 s": 2 * time.Second, "1 year": 365 * day,
		"6months": 180 * day, "6min": 6 * time.Minute, "50ms": 50 * time.Millisecond, "6m": 0, "6 M": 0,
		"90": 0, "-1d": 0, "0d": 0, "": 0, "999999999y": 0, "3 fortnights": 0,
	} {
		if got, err := settings.ParseDuration(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("90d")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := settings.ParseDuration(text); err == nil && d <= 0 {
			t.Errorf("ParseDuration(%q) = %v", text, d)
		}
	})
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"4 MiB", "1.5gb", "1,5 GiB", "9 EiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size settings.Size
		if size.UnmarshalText([]byte(text)) == nil && (size.Bytes < 0 || strings.ContainsAny(text, ",-")) {
			t.Errorf("%q gave %d", text, size.Bytes)
		}
	})
}
