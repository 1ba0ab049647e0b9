package plugincontract

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/goccy/go-yaml"
)

var signedAt = time.Unix(1800000000, 0)

// vector was computed with PHP's hash_hmac, as the plugin does it.
const vector = "t=1800000000,v1=d364cbecef464470a0f3f02e35e28ec9aff9486a630143cb9ad075da224d13d2"

func TestVerify(t *testing.T) {
	body := []byte(`{"licenseKey":"x"}`)
	if got := Sign("secret", signedAt, body); got != vector {
		t.Errorf("signed %s", got)
	}
	for _, c := range []struct {
		secret, header string
		skew           time.Duration
		want           error
	}{
		{"secret", vector, Window, nil},
		{"secret", vector, -Window, nil},
		{"secret", vector, Window + time.Second, ErrStale},
		{"secret", vector, -Window - time.Second, ErrStale},
		{"other", vector, 0, ErrForged},
		{"secret", vector[:len(vector)-2], 0, ErrForged},
		{"secret", strings.Replace(vector, "00,", "01,", 1), 0, ErrForged},
		{"secret", "t=1800000000,v1=", 0, ErrUnsigned},
		{"secret", "", 0, ErrUnsigned},
	} {
		if _, err := Verify(c.secret, c.header, body, signedAt.Add(c.skew)); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		changed := slices.Clone(body)
		changed[random.IntN(len(body))] ^= 1 << random.IntN(8)
		if _, err := Verify("secret", vector, changed, signedAt); !errors.Is(err, ErrForged) {
			t.Fatalf("%q: %v", changed, err)
		}
	}
}

// FuzzVerify checks that no spelling of a header makes a replay look new.
func FuzzVerify(f *testing.F) {
	body := []byte(`{"licenseKey":"x"}`)
	want, _ := Verify("secret", vector, body, signedAt)
	f.Add(vector)
	f.Add(strings.Replace(vector, "t=", "t=+0", 1))
	f.Fuzz(func(t *testing.T, header string) {
		if got, err := Verify("secret", header, body, signedAt); err == nil && got != want {
			t.Errorf("%q gave %v", header, got)
		}
	})
}

func TestEachBodyOfTheSpecificationHasItsOwnPath(t *testing.T) {
	data, err := os.ReadFile("openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var spec struct {
		Paths map[string]struct {
			Post struct {
				RequestBody struct {
					Content map[string]struct{ Schema map[string]string }
				} `yaml:"requestBody"`
			}
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	if err := yaml.Unmarshal(data, &spec); err != nil || len(spec.Paths) != len(telltales) {
		t.Fatalf("%d paths, %v", len(spec.Paths), err)
	}
	for path, item := range spec.Paths {
		schema := strings.TrimPrefix(item.Post.RequestBody.Content["application/json"].Schema["$ref"], "#/components/schemas/")
		var fields []string
		for name := range spec.Components.Schemas[schema].Properties {
			fields = append(fields, fmt.Sprintf(`%q:"x"`, name))
		}
		if got, err := Open([]byte("{" + strings.Join(fields, ",") + "}")); err != nil || got != (Envelope{"x", path}) {
			t.Errorf("%s: %+v, %v", path, got, err)
		}
	}
}

func TestDifferences(t *testing.T) {
	site := Functions()
	if got := Differences(site); len(site.Functions) != 24 || got != nil || strings.Contains(string(pinned), `"description":`) {
		t.Fatalf("%d functions, differing in %q", len(site.Functions), got)
	}
	if got := Differences(&catalog.Catalog{Functions: []*catalog.Function{{Name: "core_x"}}}); got != nil {
		t.Errorf("without the plugin: %q", got)
	}
	site.Functions[0].Name = Prefix + "a_new_one"
	site.Function(Prefix + "issue_badge").Params.Field("userid").Type = "text"
	got := strings.Join(Differences(site), "\n")
	for _, want := range []string{"add_random_questions is missing", "a_new_one is new", "issue_badge params.userid"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestWhatAReleaseCanRun(t *testing.T) {
	for release, want := range map[string]string{
		"4.3": "4 false", "4.4.9+": "3 false", "4.5": "3 true", "4.10.1": "3 true", "5.0dev": "0 true", "5.1.6": "0 true", "10.0": "0 true", "": "3 false",
	} {
		site := &catalog.Catalog{Release: release}
		if got := fmt.Sprint(len(Withheld(site)), DeletesCategories(site)); got != want {
			t.Errorf("%q: %s, want %s", release, got, want)
		}
	}
}
