package ui_test

import (
	"testing"

	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
)

func TestTranslations(t *testing.T) { uitest.Translations(t) }
