package ui

import (
	"context"
	"io/fs"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Languages are those on offer. The first is the default.
var Languages = []language.Tag{language.English, language.Portuguese, language.Spanish}

var (
	languageNames = []string{"English", "Português", "Español"}
	matcher       = language.NewMatcher(Languages)
	tr            = NewMessages(files).T
)

// Untranslated starts the text of a message that does not exist.
const Untranslated = "⟦"

// Messages are one package's texts.
type Messages struct{ bundle func() *i18n.Bundle }

// NewMessages returns the texts in messages/en.toml, pt.toml and es.toml of an
// embedded file system. They are in go-i18n's format and are read on first use;
// uitest.Translations checks them. By convention a package declares
//
//	var tr = ui.NewMessages(files).T
func NewMessages(fsys fs.FS) *Messages {
	return &Messages{sync.OnceValue(func() *i18n.Bundle {
		bundle := i18n.NewBundle(Languages[0])
		bundle.RegisterUnmarshalFunc("toml", toml.Unmarshal)
		for _, tag := range Languages {
			if _, err := bundle.LoadMessageFileFS(fsys, "messages/"+tag.String()+".toml"); err != nil {
				panic(err)
			}
		}
		return bundle
	})}
}

// T returns a message in the request's language, as plain text. pairs are names
// and values for its {{.Name}} fields. An int named Count picks the plural form.
func (m *Messages) T(ctx context.Context, id string, pairs ...any) string {
	data := map[any]any{}
	config := &i18n.LocalizeConfig{MessageID: id, TemplateData: data}
	for i := 0; i+1 < len(pairs); i += 2 {
		data[pairs[i]] = pairs[i+1]
		if n, ok := pairs[i+1].(int); ok && pairs[i] == "Count" {
			config.PluralCount, data["Count"] = n, Number(ctx, n)
		}
	}
	// An error comes with usable text when only a rare plural form is missing.
	if text, _ := i18n.NewLocalizer(m.bundle(), Language(ctx).String()).Localize(config); text != "" {
		return text
	}
	return Untranslated + id + "⟧"
}

// Language is the request's language.
func Language(ctx context.Context) language.Tag { return current(ctx).language }

// Number writes n with the language's separators.
func Number(ctx context.Context, n int) string {
	return message.NewPrinter(Language(ctx)).Sprint(n)
}

// Location is the time zone of the times on pages: the Moodle site's.
func Location(ctx context.Context) *time.Location { return current(ctx).web.Site.Status().Location }

const languageCookie = "language"

func (w *Web) language(c *gin.Context) language.Tag {
	_, i := language.MatchStrings(matcher, w.Cookie(c, languageCookie), c.GetHeader("Accept-Language"))
	return Languages[i]
}

func (w *Web) setLanguage(c *gin.Context) {
	_, i := language.MatchStrings(matcher, c.PostForm("language"))
	w.SetCookie(c, languageCookie, Languages[i].String(), 365*24*time.Hour)
	Redirect(c, c.PostForm("back"), "")
}
