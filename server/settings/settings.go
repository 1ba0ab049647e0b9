// Package settings reads the administrator's settings file.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/pelletier/go-toml/v2"
)

// FileName is the settings file's name in the state directory.
const FileName = "settings.toml"

// Settings are the choices that have no flag.
type Settings struct {
	Limits Limits `toml:"limits"`
	Moodle Moodle `toml:"moodle"`
	Files  Files  `toml:"files"`
	OAuth  OAuth  `toml:"oauth"`
	// Effects overrides the effect of functions, by name.
	Effects map[string]Effect `toml:"effects"`
}

// Moodle holds the web server's PHP limits, for a site where Bedel cannot find
// them out. Zero leaves each to Bedel.
type Moodle struct {
	MaxInputVars int  `toml:"max_input_vars"`
	PostMaxSize  Size `toml:"post_max_size"`
}

// OAuth holds the choices for clients that connect through OAuth.
type OAuth struct {
	// MetadataDocuments lets a client name itself by a URL, which Bedel fetches.
	MetadataDocuments bool `toml:"metadata_documents"`
}

// Effect is a [catalog.Effect] that can only be written by name.
type Effect struct{ catalog.Effect }

// Limits bound what one call or one key may cost. All are positive.
type Limits struct {
	RequestSize    Size     `toml:"request_size"`
	PageCharacters int      `toml:"page_characters"`
	ReplySize      Size     `toml:"reply_size"`
	Each           int      `toml:"each"`
	JQTime         Duration `toml:"jq_time"`
	ChildMemory    Size     `toml:"child_memory"`
	CallsPerMinute int      `toml:"calls_per_minute"`
	InFlight       int      `toml:"in_flight"`
	OpenCalls      int      `toml:"open_calls"`
	CallTime       Duration `toml:"call_time"`
	LongCallTime   Duration `toml:"long_call_time"`
	ConfirmTime    Duration `toml:"confirm_time"`
	CursorTime     Duration `toml:"cursor_time"`
	AccessTime     Duration `toml:"access_time"`
	GrantTime      Duration `toml:"grant_time"`
	GrantIdleTime  Duration `toml:"grant_idle_time"`
	AuditRetention Duration `toml:"audit_retention"`
}

const minPageCharacters = 1000

// Default returns the settings that hold without a file.
func Default() Settings {
	return Settings{OAuth: OAuth{MetadataDocuments: true}, Files: defaultFiles, Limits: Limits{
		RequestSize:    Size{4 << 20},
		PageCharacters: 24_000,
		ReplySize:      Size{128 << 20},
		Each:           200,
		JQTime:         Duration{2 * time.Second},
		ChildMemory:    Size{256 << 20},
		CallsPerMinute: 600,
		InFlight:       8,
		OpenCalls:      512,
		CallTime:       Duration{120 * time.Second},
		LongCallTime:   Duration{330 * time.Second},
		ConfirmTime:    Duration{5 * time.Minute},
		CursorTime:     Duration{15 * time.Minute},
		AccessTime:     Duration{time.Hour},
		GrantTime:      Duration{90 * day},
		GrantIdleTime:  Duration{30 * day},
		AuditRetention: Duration{365 * day},
	}}
}

// Load lays the file at path, if there is one, over the defaults.
func Load(path string) (Settings, error) {
	s := Default()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return s, fmt.Errorf("%s:%d: there is no setting %s", path, line, strings.Join(first.Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return s, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if err == nil {
		err = errors.Join(s.Limits.check(), checkPositive("files", s.Files))
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func checkPositive(table string, limits any) error {
	for field, value := range reflect.ValueOf(limits).Fields() {
		if value.Kind() == reflect.Struct {
			value = value.Field(0)
		}
		if value.Int() <= 0 {
			return fmt.Errorf("%s.%s must be above zero", table, field.Tag.Get("toml"))
		}
	}
	return nil
}

func (l Limits) check() error {
	if err := checkPositive("limits", l); err != nil {
		return err
	}
	if l.PageCharacters < minPageCharacters {
		return fmt.Errorf("limits.page_characters must be at least %d", minPageCharacters)
	}
	return nil
}
