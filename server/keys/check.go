package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/policy"
)

const maxNameLength = 120

// draft checks a spec against Moodle and returns the key that it asks for.
func (s *Service) draft(ctx context.Context, spec Spec) (Key, *policy.Reach, error) {
	k := Key{Origin: cmp.Or(spec.Origin, Administrator), Limits: policy.Limits{Write: spec.Write}}
	service, err := s.identify(ctx, spec, &k)
	if err != nil {
		return k, nil, err
	}
	var errs [5]error
	k.Name, errs[0] = checkName(cmp.Or(strings.TrimSpace(spec.Name), k.Username))
	k.Role, errs[1] = s.role(ctx, k.UserID, spec.Role)
	k.Tools, errs[2] = toolList(spec.Tools)
	k.Courses, errs[3] = s.courseList(ctx, spec.Courses)
	k.Expires, errs[4] = checkExpiry(spec.Expires)
	if err := errors.Join(errs[:]...); err != nil {
		return k, nil, err
	}
	reach, err := s.reach(ctx, service, k.Limits)
	if err != nil {
		return k, nil, err
	}
	return k, reach, inField("tools", reach.CheckTools())
}

// identify sets k's user, and returns the service of the spec's token, if any.
func (s *Service) identify(ctx context.Context, spec Spec, k *Key) (service int64, err error) {
	var token moodledb.Token
	name := strings.TrimSpace(spec.User)
	if text := strings.TrimSpace(spec.Token); text != "" {
		token, err = s.site.DB.Token(ctx, text)
		if errors.Is(err, moodledb.ErrNotFound) {
			return 0, inField("token", errors.New("this site has no such token"))
		} else if err != nil {
			return 0, err
		}
		if name == "" {
			k.UserID, k.Username = token.UserID, token.Username
			return token.ServiceID, nil
		}
	}
	if name == "" {
		return 0, inField("user", errors.New("give the username, email address or id of the Moodle user that the key acts as"))
	}
	user, err := s.site.DB.FindUser(ctx, name)
	if err != nil {
		return 0, inField("user", err)
	}
	if token.UserID != 0 && token.UserID != user.ID {
		return 0, inField("token", fmt.Errorf("it belongs to %s, not %s", token.Username, user.Username))
	}
	k.UserID, k.Username = user.ID, user.Username
	return token.ServiceID, nil
}

// edited returns k with the change applied and checked.
func (s *Service) edited(ctx context.Context, k Key, change Change) (Key, error) {
	var errs [5]error
	if change.Name != nil {
		k.Name, errs[0] = checkName(cmp.Or(strings.TrimSpace(*change.Name), k.Username))
	}
	newRole := change.Role != nil && *change.Role != k.Role
	if newRole {
		k.Role, errs[1] = s.role(ctx, k.UserID, *change.Role)
	}
	if change.Write != nil {
		k.Write = *change.Write
	}
	if change.Tools != nil {
		k.Tools, errs[2] = toolList(*change.Tools)
	}
	if change.Courses != nil {
		k.Courses, errs[3] = s.courseList(ctx, *change.Courses)
	}
	if change.Expires != nil {
		k.Expires, errs[4] = checkExpiry(*change.Expires)
		if orForever(k.Expires).After(k.signedUntil) {
			errs[4] = inField("expires", fmt.Errorf("the key itself says that it ends on %s: rotate it to make it last longer", k.signedUntil.Format("2006-01-02")))
		}
	}
	// Narrowing a key must always work, so only a new tool list is checked.
	if err := errors.Join(errs[:]...); err != nil || change.Tools == nil && !newRole {
		return k, err
	}
	reach, err := s.Reach(ctx, k)
	if err != nil || change.Tools == nil {
		return k, err
	}
	return k, inField("tools", reach.CheckTools())
}

// Reach returns what a key reaches when it works.
func (s *Service) Reach(ctx context.Context, k Key) (*policy.Reach, error) {
	if k.Status == Revoked {
		return nil, ErrRevoked
	}
	secret, err := s.MoodleToken(k)
	if err != nil {
		return nil, err
	}
	token, err := s.site.DB.Token(ctx, secret)
	if errors.Is(err, moodledb.ErrNotFound) {
		return nil, errors.New("the key's Moodle token is gone: rotate the key first")
	} else if err != nil {
		return nil, err
	}
	if k.mintedID != 0 {
		token.ServiceID = 0 // An edit may be about to change it.
	}
	return s.reach(ctx, token.ServiceID, k.Limits)
}

// reach takes service 0 for Bedel's own service of the role.
func (s *Service) reach(ctx context.Context, service int64, limits policy.Limits) (*policy.Reach, error) {
	if service == 0 {
		return s.policy.RoleReach(ctx, limits)
	}
	return s.policy.Reach(ctx, service, limits)
}

func checkName(name string) (string, error) {
	if utf8.RuneCountInString(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", inField("name", fmt.Errorf("use one line of at most %d characters", maxNameLength))
	}
	return name, nil
}

// role returns the wanted role, or the user's highest if none is wanted.
func (s *Service) role(ctx context.Context, userID int64, wanted catalog.Role) (catalog.Role, error) {
	held, err := s.site.DB.HighestRole(ctx, userID)
	if err != nil {
		return 0, err
	}
	if wanted > held {
		return 0, inField("role", fmt.Errorf("%s is above %s, the highest role that the user holds in Moodle", wanted, held))
	}
	return cmp.Or(wanted, held), nil
}

// errEmptyList keeps an unset shell variable or a blank form field from making
// a key that allows everything.
var errEmptyList = errors.New("the list is empty: name at least one, or leave it out to allow all")

func toolList(entries []string) ([]string, error) {
	if entries == nil {
		return nil, nil
	}
	globs := strings.FieldsFunc(strings.ToLower(strings.Join(entries, ",")), func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	})
	if len(globs) == 0 {
		return nil, inField("tools", errEmptyList)
	}
	slices.Sort(globs)
	return slices.Compact(globs), nil
}

// courseList reads each entry as one course or, failing that, as several with
// separators between: a short name may itself hold a comma or a space.
func (s *Service) courseList(ctx context.Context, entries []string) ([]int64, error) {
	if entries == nil {
		return nil, nil
	}
	var ids []int64
	var errs []error
	var add func(text string, separators ...string)
	add = func(text string, separators ...string) {
		if text = strings.TrimSpace(text); text == "" {
			return
		}
		course, err := s.site.DB.FindCourse(ctx, text)
		switch {
		case err == nil:
			ids = append(ids, course.ID)
		case errors.Is(err, moodledb.ErrNotFound) && len(separators) > 0 && (separators[0] != " " || allNumbers(text)):
			for part := range strings.SplitSeq(text, separators[0]) {
				add(part, separators[1:]...)
			}
		default:
			errs = append(errs, err)
		}
	}
	for _, entry := range entries {
		add(entry, "\n", ";", ",", " ")
	}
	if len(ids) == 0 && errs == nil {
		errs = append(errs, errEmptyList)
	}
	slices.Sort(ids)
	return slices.Compact(ids), inField("courses", errors.Join(errs...))
}

func allNumbers(text string) bool {
	return !slices.ContainsFunc(strings.Fields(text), func(field string) bool {
		_, err := strconv.Atoi(field)
		return err != nil
	})
}
