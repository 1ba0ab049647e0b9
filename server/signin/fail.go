package signin

import (
	"errors"
	"net/http"

	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/gin-gonic/gin"
)

// Fail tells the person why a sign-in cannot go on.
func (s *Service) Fail(c *gin.Context, err error) {
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		c.String(http.StatusForbidden, "%s\n", refusal)
		return
	}
	s.config.Logger.ErrorContext(c.Request.Context(), "a sign-in failed", "error", err)
	c.String(http.StatusInternalServerError, "a fault in Bedel stopped the sign-in\n")
}
