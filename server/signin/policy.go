package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// Policy says who may sign in with Moodle.
type Policy struct {
	// Roles admit the people whose highest role is among them. None admits nobody.
	Roles []catalog.Role `json:"roles"`
}

const policyName = "sign-in policy"

// Policy returns the policy in force: teachers and above, until one is set.
func (s *Service) Policy(ctx context.Context) (Policy, error) {
	var p Policy
	found, err := s.config.Store.Get(ctx, policyName, &p)
	if err == nil && !found {
		p.Roles = []catalog.Role{catalog.Teacher, catalog.EditingTeacher, catalog.Manager, catalog.Admin}
	}
	return p, err
}

// SetPolicy replaces the policy.
func (s *Service) SetPolicy(ctx context.Context, p Policy) error {
	p.Roles = slices.Compact(slices.Sorted(slices.Values(p.Roles)))
	for _, role := range p.Roles {
		if role < catalog.User || role > catalog.Admin {
			return fmt.Errorf("%d is not a role", role)
		}
	}
	return s.config.Store.Put(ctx, policyName, p)
}

// Admit returns the Moodle user with that id if they may sign in now, or else
// [ErrAccount] or [ErrRole].
func (s *Service) Admit(ctx context.Context, userID int64) (moodledb.User, error) {
	user, err := s.config.Site.DB.FindUser(ctx, fmt.Sprintf("id:%d", userID))
	if errors.Is(err, moodledb.ErrNotFound) || user.Suspended { // The guest is never found.
		return user, ErrAccount
	} else if err != nil {
		return user, err
	}
	role, err := s.config.Site.DB.HighestRole(ctx, userID)
	if err != nil {
		return user, err
	}
	policy, err := s.Policy(ctx)
	if err == nil && !slices.Contains(policy.Roles, role) {
		err = ErrRole
	}
	return user, err
}
