package gateway

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/server/scope"
)

// moodleFile is the path by which Moodle serves a file.
type moodleFile struct {
	contextID       int64
	component, area string
	// rest is never empty. What precedes the name is up to the component.
	rest []string
}

func (f moodleFile) name() string { return f.rest[len(f.rest)-1] }

func (f moodleFile) path() string {
	return fmt.Sprintf("/%d/%s/%s/%s", f.contextID, f.component, f.area, strings.Join(f.rest, "/"))
}

var (
	fileScript = regexp.MustCompile(`(?s)^/(?:(?:webservice/)?pluginfile\.php|tokenpluginfile\.php(?:/\w+)?)(/.*)?$`)
	// Moodle's cleaning cannot change a context, component or area of this form.
	filePath = regexp.MustCompile(`^/([1-9]\d{0,17})/([a-z][a-z0-9_]*)/([a-z][a-z0-9_]*)/(.*[^/])$`)
)

// parseFileLink reads a link to a file of the site at siteURL.
func parseFileLink(siteURL, link string) (moodleFile, error) {
	site, err := url.Parse(siteURL)
	if err != nil {
		return moodleFile{}, err
	}
	errNotFile := fmt.Errorf("that is not a link to a file of this Moodle: give a fileurl from a result, which starts with %s/webservice/pluginfile.php or %[1]s/pluginfile.php", siteURL)
	u, err := url.Parse(strings.TrimSpace(link))
	if err != nil || u.User != nil || u.Host != "" && !strings.EqualFold(u.Host, site.Host) || !slices.Contains([]string{"", "http", "https"}, u.Scheme) {
		return moodleFile{}, errNotFile
	}
	below, inSite := strings.CutPrefix(u.Path, site.Path)
	script := fileScript.FindStringSubmatch(below)
	if !inSite || script == nil {
		return moodleFile{}, errNotFile
	}
	if script[1] == "" { // The site has slash arguments off.
		query, _ := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "&amp;", "&")) // Only one parameter matters.
		script[1] = query.Get("file")
	}
	parts := filePath.FindStringSubmatch(script[1])
	if parts == nil || strings.ContainsFunc(script[1], func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return moodleFile{}, errNotFile
	}
	f := moodleFile{component: parts[2], area: parts[3], rest: strings.FieldsFunc(parts[4], func(r rune) bool { return r == '/' })}
	f.contextID, _ = strconv.ParseInt(parts[1], 10, 64) // The pattern bounds it.
	if slices.Contains(f.rest, ".") || slices.Contains(f.rest, "..") {
		return moodleFile{}, errNotFile
	}
	return f, nil
}

// generated names, by area, the file that Moodle makes from the context's own
// data and does not store.
var generated = map[string]string{"mod_page/content": "index.html", "mod_book/chapter": "index.html", "course/generated": "course.svg"}

// confineFile holds a file to the key's courses, and notes its course for the
// audit. Some areas serve what belongs elsewhere, such as any category's
// questions, so a context is not proof: the file must be stored in it.
func (c *Call) confineFile(ctx context.Context, f moodleFile) error {
	db, allowed := c.Session.Site().DB, c.Session.Key.Courses
	course, err := db.ContextCourse(ctx, f.contextID)
	if err != nil {
		return fmt.Errorf("finding the file's course: %w", err)
	}
	if course != 0 {
		c.touch(course)
	}
	if len(allowed) == 0 {
		return nil
	}
	proven := slices.Contains(allowed, course)
	if proven && f.name() != generated[f.component+"/"+f.area] {
		items := []int64{0}
		for _, part := range f.rest[:min(len(f.rest), 8)] {
			if id, err := strconv.ParseInt(part, 10, 64); err == nil {
				items = append(items, id)
			}
		}
		// Icons and badges are served without their extension.
		names := []string{f.name(), f.name() + ".png", f.name() + ".jpg"}
		if proven, err = db.HasFile(ctx, f.contextID, f.component, f.area, items, names); err != nil {
			return fmt.Errorf("finding the file's course: %w", err)
		}
	}
	if !proven {
		return scope.Refuse(allowed, "no such file is stored in its allowed courses")
	}
	return nil
}
