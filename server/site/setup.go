package site

import (
	"context"
	"errors"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// ErrNoPHP is the error of a change to a site that is reached without PHP.
var ErrNoPHP = errors.New("changing Moodle needs its PHP: give --moodle DIR")

// Plan returns what [Site.SetUp] would change, in plain lines. It is empty for
// a site that is set up, and for one without PHP, where nothing can be changed.
func (s *Site) Plan(ctx context.Context) ([]string, error) {
	if s.php == nil {
		return nil, nil
	}
	return s.change(ctx, "setup", s.Catalog(), false)
}

// SetUp turns on what Bedel needs and makes or repairs its role and services.
// It does all of that or nothing, and on a site that is set up it changes nothing.
func (s *Site) SetUp(ctx context.Context) error {
	_, err := s.change(ctx, "setup", s.Catalog(), true)
	return err
}

// UninstallPlan returns what [Site.Uninstall] would change, in plain lines.
func (s *Site) UninstallPlan(ctx context.Context) ([]string, error) {
	return s.change(ctx, "uninstall", s.Catalog(), false)
}

// Uninstall removes what set-up added, with the tokens of Bedel's services, and
// puts back the settings that it changed. Web services stay on if something
// else has come to depend on them.
func (s *Site) Uninstall(ctx context.Context) error {
	_, err := s.change(ctx, "uninstall", s.Catalog(), true)
	return err
}

// WithdrawREST undoes [Admin.GrantREST]. Call it when the last of a user's keys
// from given tokens ends; keys with minted tokens are not affected.
func (s *Site) WithdrawREST(ctx context.Context, userID int64) error {
	if s.php == nil {
		return ErrNoPHP
	}
	return s.php.keys(ctx, keyRequest{Action: "withdraw", UserID: userID}, nil)
}

// service is one of Bedel's services as it should be.
type service struct {
	Role      catalog.Role `json:"role"`
	Setting   string       `json:"setting"`
	Functions []string     `json:"functions"`
}

func roleServices(entries []catalog.Entry) []service {
	var services []service
	for _, role := range catalog.Roles {
		functions := []string{}
		for _, e := range entries {
			if e.Effect != catalog.Never && e.Role <= role {
				functions = append(functions, e.Name)
			}
		}
		services = append(services, service{role, ServiceSetting(role), functions})
	}
	return services
}

// change runs one of the scripts that list their steps, and take them if apply
// is set. A plan and the change itself are thus the same code.
func (s *Site) change(ctx context.Context, name string, cat *catalog.Catalog, apply bool) ([]string, error) {
	input := struct {
		Apply    bool      `json:"apply"`
		Services []service `json:"services"`
	}{apply, roleServices(s.Entries(cat))}
	var steps []string
	if err := s.RunScript(ctx, script(name), apply, input, &steps); err != nil || len(steps) == 0 {
		return nil, err
	}
	return steps, nil
}
