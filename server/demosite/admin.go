package demosite

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/site"
)

// seedServices adds Bedel's six services, as set-up would.
func (c *call) seedServices(entries []catalog.Entry) {
	for _, role := range catalog.Roles {
		id := c.insert("external_services", row{"id": int(role), "name": "Bedel: " + role.String()})
		c.insert("config_plugins", row{"plugin": site.Component, "name": site.ServiceSetting(role), "value": strconv.FormatInt(id, 10)})
		var names []string
		for _, e := range entries {
			if e.Role <= role && e.Effect != catalog.Never {
				names = append(names, e.Name)
			}
		}
		list, _ := json.Marshal(names) // Strings always marshal.
		c.exec("INSERT INTO {external_services_functions} SELECT ?, value FROM json_each(?)", id, string(list))
	}
}

// MintToken implements [site.Admin].
func (d *Demo) MintToken(ctx context.Context, userID, serviceID int64, name string) (site.Token, error) {
	secret := make([]byte, 16)
	rand.Read(secret)
	token := site.Token{Secret: hex.EncodeToString(secret)}
	err := d.transact(ctx, func(c *call) {
		c.record("external_services", serviceID)
		c.grantREST(userID, serviceID)
		c.exec("INSERT OR IGNORE INTO {external_services_users} (externalserviceid, userid) VALUES (?, ?)", serviceID, userID)
		token.ID = c.insert("external_tokens", row{"token": token.Secret, "userid": userID, "externalserviceid": serviceID, "name": name})
	})
	if err != nil {
		return site.Token{}, err
	}
	return token, nil
}

// GrantREST implements [site.Admin].
func (d *Demo) GrantREST(ctx context.Context, userID int64) error {
	return d.transact(ctx, func(c *call) { c.grantREST(userID, 0) })
}

// grantREST notes the service that the role is needed for, or 0 to keep it for good.
func (c *call) grantREST(user, service int64) {
	c.record("user", user)
	c.exec("INSERT OR IGNORE INTO {role_assignments} (roleid, contextid, userid, itemid) VALUES (?, ?, ?, ?)", restRole, systemContext, user, service)
}

// DeleteToken implements [site.Admin].
func (d *Demo) DeleteToken(ctx context.Context, t site.Token) error {
	return d.transact(ctx, func(c *call) {
		gone := c.find("DELETE FROM {external_tokens} WHERE id = ? AND token = ? RETURNING userid, externalserviceid", t.ID, t.Secret)
		user, service := gone["userid"], gone["externalserviceid"]
		if c.find("SELECT 1 FROM {external_tokens} WHERE userid = ? AND externalserviceid = ?", user, service) == nil {
			c.exec("DELETE FROM {external_services_users} WHERE userid = ? AND externalserviceid = ?", user, service)
			c.exec("DELETE FROM {role_assignments} WHERE userid = ? AND itemid = ?", user, service)
		}
	})
}

// Token mints a token for calling the simulator directly as that user. Its
// service is the administrators', so only the user's roles limit it.
func (d *Demo) Token(ctx context.Context, username string) (string, error) {
	user, err := d.Site.DB.FindUser(ctx, username)
	if err != nil {
		return "", err
	}
	token, err := d.MintToken(ctx, user.ID, int64(catalog.Admin), "direct")
	return token.Secret, err
}
