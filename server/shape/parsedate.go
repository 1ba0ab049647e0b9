package shape

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const writeISO = "write it as 2027-01-31 or 2027-01-31T17:00, or give 0 for no date"

var (
	// dateAndTime captures the date, hour, minute, second, am or pm, and offset.
	dateAndTime = regexp.MustCompile(`^(.+?)(?:(?:t|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?$`)
	numericDate = regexp.MustCompile(`^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})$`)
	// wholeHour is "5pm" or "5 p.m.", and weekday starts the dates that Moodle and previews show.
	wholeHour = regexp.MustCompile(`( \d{1,2})(:\d\d)? ?([ap])\.?m\b\.?`)
	weekday   = regexp.MustCompile(`^(mon|tue|wed|thu|fri|sat|sun)(?:day|sday|nesday|rsday|urday)?,? `)
	ordinal   = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)

	namedDates = []string{"2 January 2006", "2 Jan 2006", "January 2 2006", "Jan 2 2006", "2-Jan-2006"}

	errNotDate = errors.New("is not a date: " + writeISO)
)

// maxDateBytes is longer than any date.
const maxDateBytes = 100

// parseDate reads ISO 8601, and other spellings that can mean only one time.
// Its errors continue a sentence that starts with the text.
func parseDate(text string, loc *time.Location, endOfDay bool) (time.Time, error) {
	if len(text) > maxDateBytes {
		return time.Time{}, errNotDate
	}
	text = ordinal.ReplaceAllString(strings.Join(strings.Fields(strings.ToLower(text)), " "), "$1")
	if m := wholeHour.FindStringSubmatch(text); m != nil {
		text = strings.Replace(text, m[0], m[1]+cmp.Or(m[2], ":00")+m[3]+"m", 1)
	}
	named := weekday.FindString(text)
	m := dateAndTime.FindStringSubmatch(text[len(named):])
	if m == nil {
		return time.Time{}, errNotDate
	}
	day, err := parseDay(m[1])
	if err != nil {
		return time.Time{}, err
	}
	if named != "" && !strings.EqualFold(named[:3], day.Format("Mon")) {
		return time.Time{}, fmt.Errorf("has the wrong day of the week: %s is a %s", day.Format(time.DateOnly), day.Weekday())
	}
	var t time.Time
	switch {
	case m[2] != "":
		t, err = parseTime(day, m[2:], loc)
	case endOfDay:
		t = startOfDay(day.AddDate(0, 0, 1), loc).Add(-time.Second)
	default:
		t = startOfDay(day, loc)
	}
	if err == nil && t.Unix() < 0 {
		err = errors.New("is before 1970, which Moodle cannot store: " + writeISO)
	}
	return t, err
}

// parseDay returns a calendar day as its midnight in UTC.
func parseDay(text string) (time.Time, error) {
	m := numericDate.FindStringSubmatch(text)
	if m == nil {
		for _, layout := range namedDates {
			if day, err := time.Parse(layout, strings.ReplaceAll(text, ",", "")); err == nil {
				return day, nil
			}
		}
		return time.Time{}, errNotDate
	}
	year, month, day := number(m[1]), number(m[2]), number(m[3])
	switch {
	case len(m[1]) == 4:
	case len(m[3]) != 4:
		return time.Time{}, errors.New("is ambiguous without a four-digit year: " + writeISO)
	case year > 12 || year == month:
		year, day = day, year
	case month > 12:
		year, month, day = day, year, month
	default:
		return time.Time{}, fmt.Errorf("is ambiguous, as either the day or the month may come first: write %d-%02d-%02d or %d-%02d-%02d",
			day, month, year, day, year, month)
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if t.Day() != day || int(t.Month()) != month {
		return time.Time{}, errors.New("is not a day in the calendar")
	}
	return t, nil
}

// number reads digits that a pattern has matched. None give 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parseTime places the hour, minute, second, am or pm, and offset in m on day.
func parseTime(day time.Time, m []string, loc *time.Location) (time.Time, error) {
	hour, minute, second, half, zone := number(m[0]), number(m[1]), number(m[2]), m[3], m[4]
	if minute > 59 || second > 59 || hour*3600+minute*60+second > 24*3600 || half != "" && (hour < 1 || hour > 12) {
		return time.Time{}, errors.New("has a time that no clock shows")
	}
	if half != "" {
		if hour %= 12; half == "pm" {
			hour += 12
		}
	}
	wall := day.Add(time.Duration(hour*3600+minute*60+second) * time.Second)
	switch {
	case zone == "":
	case zone[0] != '+' && zone[0] != '-':
		return wall, nil
	default:
		hours, minutes := number(zone[1:3]), number(strings.TrimPrefix(zone[3:], ":"))
		if hours > 14 || minutes > 59 {
			return time.Time{}, errors.New("has an offset that no time zone uses")
		}
		return wall.Add(-time.Duration(number(zone[:1]+"1")*(hours*60+minutes)) * time.Minute), nil
	}
	switch times := occurrences(wall, loc); len(times) {
	case 0:
		return time.Time{}, fmt.Errorf("does not exist in %s, where the clocks go forward then: choose another time", loc)
	case 1:
		return times[0], nil
	default:
		return time.Time{}, fmt.Errorf("happens twice in %s, where the clocks go back then: write %s or %s",
			loc, times[0].Format(time.RFC3339), times[1].Format(time.RFC3339))
	}
}

// occurrences returns, in order, the moments at which the clocks of loc show
// what those of UTC show at wall.
func occurrences(wall time.Time, loc *time.Location) []time.Time {
	var times []time.Time
	for _, shift := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(shift).In(loc).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(loc)
		if _, actual := t.Zone(); actual == offset && (len(times) == 0 || !times[0].Equal(t)) {
			times = append(times, t)
		}
	}
	return times
}

// startOfDay returns the first moment of a day, even where clocks skip midnight.
func startOfDay(day time.Time, loc *time.Location) time.Time {
	if times := occurrences(day, loc); len(times) > 0 {
		return times[0]
	}
	_, offset := day.Add(-24 * time.Hour).In(loc).Zone()
	return day.Add(-time.Duration(offset) * time.Second)
}

// AddDays returns the moment, days after t, at which the clocks of t's location
// show the same time. If they show it twice that day it is the first. If they
// skip it, it is the moment when they go forward, and exact is false.
func AddDays(t time.Time, days int) (moved time.Time, exact bool) {
	wall := time.Date(t.Year(), t.Month(), t.Day()+days, t.Hour(), t.Minute(), t.Second(), 0, time.UTC)
	if times := occurrences(wall, t.Location()); len(times) > 0 {
		return times[0], true
	}
	_, offset := wall.Add(-24 * time.Hour).In(t.Location()).Zone()
	moved, _ = wall.Add(-time.Duration(offset) * time.Second).In(t.Location()).ZoneBounds()
	return moved, false
}
