package shape

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func TestParseDate(t *testing.T) {
	madrid := zone(t, "Europe/Madrid")
	for want, spellings := range map[string][]string{
		"2027-01-31T17:00:00+01:00": {
			"2027-01-31T17:00", "2027-01-31 17:00:00", " 2027-01-31t16:00z ", "2027-01-31T16:00:00.000Z", "2027-01-31T13:00-03:00",
			"2027-01-31T21:30+0530", "2027-01-31 17:00 +01", "2027-01-31 16:00 UTC", "31/01/2027 17:00", "1/31/2027 5:00 PM",
			"31 January 2027, 17:00", "Jan 31, 2027 at 5:00pm", "31.1.2027 17:00", "2027/1/31 17:00",
			"Sun 2027-01-31 17:00", "Sunday, 31 January 2027, 5:00 PM", "31st January 2027 at 5pm", "2027-01-31 5 p.m.", "Sun, 31 Jan 2027 16:00:00 GMT",
		},
		"2027-07-07T00:00:00+02:00": {"2027-07-07", "07/07/2027", "2027-07-06T24:00", "7 jul 2027 12:00am"},
		"2027-10-31T02:30:00+01:00": {"2027-10-31T02:30+01:00"},
	} {
		for _, text := range spellings {
			if got, err := parseDate(text, madrid, false); err != nil || got.In(madrid).Format(time.RFC3339) != want {
				t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"01/02/2027":             "write 2027-02-01 or 2027-01-02",
		"31/01/27":               "four-digit year",
		"2027-02-29":             "not a day",
		"2027-13-01":             "not a day",
		"2027-03-28T02:30":       "does not exist in Europe/Madrid",
		"2027-10-31T02:30":       "write 2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00",
		"2027-01-31T24:01":       "no clock",
		"2027-01-31T10:00+25:00": "offset",
		"1969-01-01":             "before 1970",
		"Fri 2027-01-31":         "2027-01-31 is a Sunday",
		"2027-01-31 5":           "not a date",
		"next Friday":            "not a date",
		"":                       "not a date",
	} {
		if _, err := parseDate(text, madrid, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func TestADayWithoutMidnight(t *testing.T) {
	santiago := zone(t, "America/Santiago")
	start, _ := parseDate("2023-09-03", santiago, false)
	end, _ := parseDate("2023-09-02", santiago, true)
	if got := start.In(santiago).Format(time.DateTime); got != "2023-09-03 01:00:00" || start.Sub(end) != time.Second {
		t.Errorf("the day starts at %s and the one before ends at %v", got, end)
	}
}

func TestShownTimesReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, loc := range []*time.Location{zone(t, "Europe/Madrid"), zone(t, "Australia/Lord_Howe"), zone(t, "America/Santiago"), time.FixedZone("", -12600)} {
		c := newClock(loc)
		for range 300 {
			at := time.Unix(1e9+r.Int64N(1e9), 0).In(loc)
			if _, change := at.ZoneBounds(); !change.IsZero() {
				at = change.Add(time.Duration(r.IntN(14400)-7200) * time.Second)
			}
			text := c.brief(at.Unix()).(string)
			if got, err := parseDate(text, loc, true); err != nil || !got.Equal(at) {
				t.Fatalf("%v was shown as %s and read as %v, %v", at, text, got, err)
			}
		}
	}
}

func TestDates(t *testing.T) {
	value := func(name, kind string) *catalog.Node {
		return &catalog.Node{Name: name, Kind: catalog.Value, Type: kind}
	}
	plugin := &catalog.Function{Name: "local_x_set", Params: &catalog.Node{Kind: catalog.Object, Fields: []*catalog.Node{
		value("timelimit", "int"),
		{Name: "options", Kind: catalog.List, Item: &catalog.Node{Kind: catalog.Object, Fields: []*catalog.Node{value("name", "alpha"), value("value", "raw")}}},
	}}}
	enrol := function(t, "enrol_manual_enrol_users")
	for _, tt := range []struct {
		f               *catalog.Function
		args, want, err string
	}{
		{f: enrol, args: `{"enrolments":[{"timestart":"2027-01-31","timeend":"2027-01-31"},{"timestart":0,"timeend":1801411200}],"x":1}`,
			want: `{"enrolments":[{"timestart":1801350000,"timeend":1801436399},{"timestart":0,"timeend":1801411200}],"x":1}`},
		{f: function(t, "mod_assign_save_user_extensions"), args: `{"dates":["2027-01-31"]}`, want: `{"dates":[1801436399]}`},
		{f: plugin, args: `{"timelimit":"2027-01-31","options":[{"name":"duedate","value":"2027-01-31T17:00"},{"name":"title","value":"2027-01-31"}]}`,
			want: `{"timelimit":"2027-01-31","options":[{"name":"duedate","value":"1801411200"},{"name":"title","value":"2027-01-31"}]}`},
		{f: enrol, args: `{"enrolments":{"timeEnd":"2027-01-31"}}`, want: `{"enrolments":{"timeEnd":1801436399}}`},
		{f: enrol, args: `{"enrolments":"[{\"timeend\":\"2027-01-31\"}]"}`, want: `{"enrolments":[{"timeend":1801436399}]}`},
		{f: plugin, args: `{"options":{"duedate":"2027-01-31"}}`, want: `{"options":{"duedate":"1801436399"}}`},
		{f: enrol, args: `{"enrolments":"wrong"}`, want: `{"enrolments":"wrong"}`},
		{f: enrol, args: `{"enrolments":[{},{"timeend":1801411200000}]}`, err: "enrolments[1].timeend: 1801411200000 looks like milliseconds"},
		{f: enrol, args: `{"enrolments":[{"timeend":"20270131"}]}`, err: "write 2027-01-31"},
		{f: enrol, args: `{"enrolments":[{"timeend":"2027"}]}`, err: "2027 as a Unix time is in 1970"},
		{f: enrol, args: `{"enrolments":[{"timeend":"01/02/2027"}]}`, err: `enrolments[0].timeend: "01/02/2027" is ambiguous`},
	} {
		args := data(t, tt.args).(map[string]any)
		got, err := Dates(tt.f, args, zone(t, "Europe/Madrid"))
		if tt.err != "" {
			if err == nil || !strings.Contains(err.Error(), tt.err) {
				t.Errorf("%s: error %v, want %q", tt.args, err, tt.err)
			}
			continue
		}
		if diff := cmp.Diff(data(t, tt.want), got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", tt.args, err, diff)
		}
		if !cmp.Equal(data(t, tt.args), args) {
			t.Errorf("%s: the caller's arguments changed", tt.args)
		}
	}
}

func FuzzParseDate(f *testing.F) {
	f.Add("2027-01-31T17:00:00+01:00")
	f.Add("31 Jan 2027, 5:00 pm")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseDate(text, time.UTC, false); err == nil && got.Unix() < 0 {
			t.Errorf("%q gave %v", text, got)
		}
	})
}
