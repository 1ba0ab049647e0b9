package files

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/store"
)

// A model reads text that anyone in a course may have written. The guards keep
// such text from moving data out of Moodle, or files into it, unseen.

const (
	pluginPrefix  = "local_mcpconnector_"
	restoreCourse = pluginPrefix + "restore_course"
)

func (s *Service) guards() []gateway.Extension {
	return []gateway.Extension{
		{Name: gateway.EveryFunction, Prepare: s.guard},
		s.keepName(pluginPrefix+"create_resource", "filename"),
		s.keepName(pluginPrefix+"add_to_content_bank", "name"),
	}
}

// guard goes by the names of arguments, so that it also covers the functions
// that a later version of the plugin adds.
func (s *Service) guard(ctx context.Context, c *gateway.Call) error {
	plugin, builtin := strings.HasPrefix(c.Entry.Name, pluginPrefix), c.Session.Reach.Inventory.IsBuiltin(c.Entry.Name)
	for name, value := range c.Args {
		link, _ := value.(string)
		var err error
		switch {
		case plugin && name == "uploadurl":
			err = s.guardDestination(ctx, c, link)
		case plugin && (name == "fileurl" || name == "packageurl") && link != "":
			err = s.guardSource(ctx, c, link)
		case builtin && name == "fileurl":
			// The tool opens the file itself, and puts no link into Moodle.
		case c.Effect != catalog.Read && s.holdsLink(value):
			c.RequireConfirmation("%s holds one of Bedel's temporary file links. Whoever reads it in Moodle can use that link, without signing in, until it expires", name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (s *Service) checkHTTPS() error {
	if !strings.HasPrefix(s.config.Origin, "https://") {
		return fmt.Errorf("the plugin transfers files only over https, and Bedel's links start with %s: the administrator must put Bedel behind TLS and give it an https --public-url", s.config.Origin)
	}
	return nil
}

// guardDestination lets a backup go only to an unused slot of the key.
func (s *Service) guardDestination(ctx context.Context, c *gateway.Call, link string) error {
	errNotOwn := errors.New("a backup can go only to an unused uploadUrl of this key: get one from " + uploadToolName)
	token, ok := s.parseUploadURL(link)
	if !ok {
		return errNotOwn
	}
	t, err := s.find(ctx, writing, token)
	switch {
	case err != nil:
		return err
	case t.keyID != c.Session.Key.ID:
		return errNotOwn
	}
	if err := errors.Join(t.writable(), s.checkHTTPS()); err != nil {
		return err
	}
	// Moodle sends nothing until the backup is made, so the slot must wait for it.
	if wait := time.Now().Add(s.config.Settings.Limits.LongCallTime.Duration); wait.After(t.expires) {
		t.expires = wait
	}
	marked, err := store.Changed(s.config.Store.ExecContext(ctx, `UPDATE transfers SET source = ?, key_limits = ?, expires_at = ? WHERE id = ? AND content = ?`,
		fromBackup, c.Session.Key.Fingerprint(), at(t.expires), t.id, t.content))
	if err == nil && !marked {
		return errBusy
	}
	return err
}

// guardSource lets Moodle fetch the key's own upload, and asks before any other.
func (s *Service) guardSource(ctx context.Context, c *gateway.Call, link string) error {
	t, err := s.own(ctx, c.Session.Key, link)
	if err == nil {
		guardPublishing(c, t)
		return s.checkHTTPS()
	} else if !errors.Is(err, ErrForeign) {
		return err
	}
	u, err := url.Parse(link)
	if err != nil || !strings.EqualFold(u.Scheme, "https") || u.Hostname() == "" {
		return errors.New("the plugin fetches only https links: upload the file with " + uploadToolName)
	}
	c.RequireConfirmation("Moodle will fetch a file from %+q, which is not an upload of this key: %s", u.Hostname(), link)
	return nil
}

// guardPublishing asks before data that came out of Moodle goes back in where
// other people may read it.
func guardPublishing(c *gateway.Call, t transfer) {
	switch {
	case t.source == fromBackup && c.Entry.Name != restoreCourse:
		c.RequireConfirmation("%q is a course backup. Whoever can open the file in Moodle gets all that it holds", t.name)
	case t.source == fromMoodle:
		c.RequireConfirmation("%q holds data from Moodle. Whoever can open the file in its new place gets that data", t.name)
	}
}

var tokenRun = regexp.MustCompile(fmt.Sprintf(`[a-z2-7]{%d,}`, tokenLength))

// holdsLink reports whether dynamic data has one of this server's tokens. It
// looks at the end of a run of letters too, where an encoded slash puts one.
func (s *Service) holdsLink(v any) bool {
	switch v := v.(type) {
	case string:
		return len(v) >= tokenLength && slices.ContainsFunc(tokenRun.FindAllString(v, -1), func(run string) bool {
			first, last := run[:tokenLength], run[len(run)-tokenLength:]
			return s.signed(reading, first) || s.signed(writing, first) || s.signed(reading, last) || s.signed(writing, last)
		})
	case []any:
		return slices.ContainsFunc(v, s.holdsLink)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), s.holdsLink)
	}
	return false
}

// keepName gives a function the upload's real name, where the link spells it
// more plainly and the caller chose no other.
func (s *Service) keepName(function, argument string) gateway.Extension {
	return gateway.Extension{Name: function, Run: func(ctx context.Context, c *gateway.Call) (any, error) {
		args := maps.Clone(c.Args)
		link, _ := args["fileurl"].(string)
		chosen, _ := args[argument].(string)
		if t, err := s.own(ctx, c.Session.Key, link); err == nil && chosen == "" && link == s.fileURL(t) {
			args[argument] = moodleName(t.name)
		}
		return c.Fetch(ctx, function, args)
	}}
}

// moodleName drops the characters that Moodle allows in no file name.
func moodleName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("&<>\"`|':", r) {
			return -1
		}
		return r
	}, name)
}
