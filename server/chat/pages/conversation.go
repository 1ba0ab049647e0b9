package pages

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/a-h/templ"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

// turnsPerPage is how many turns a page shows. It links to the earlier ones.
const turnsPerPage = 30

// view is the chat page.
type view struct {
	// current is zero for a new conversation.
	current       chat.Conversation
	turns         []*chat.Turn
	earlier       bool // The turns are not the latest.
	conversations []chat.Conversation
	permissions   []chat.Permission
	standing      ledger.Standing
	acting        chat.Acting
	user          string
	// off is why the chat is off, and refused why the form's message was not taken.
	off, refused *chat.Notice
	form         *ui.Form
}

func pathOf(conversation string) string { return strings.TrimSuffix("/chat/"+conversation, "/") }

func (v view) state() chat.State {
	if len(v.turns) == 0 {
		return chat.Done
	}
	return v.turns[len(v.turns)-1].State
}

func (p *pages) show(c *gin.Context) error {
	return p.render(c, http.StatusOK, view{form: &ui.Form{}})
}

func (p *pages) render(c *gin.Context, status int, v view) (err error) {
	ctx, id := c.Request.Context(), c.Param("id")
	who := person(ctx)
	if v.conversations, err = p.engine.Conversations(ctx, who.ID); err != nil {
		return err
	}
	if id != "" {
		i := slices.IndexFunc(v.conversations, func(c chat.Conversation) bool { return c.ID == id })
		if i < 0 {
			return chat.ErrNotFound
		}
		before, _ := strconv.Atoi(c.Query("before")) // Anything else shows the latest.
		v.current, v.earlier = v.conversations[i], before > 0
		if v.turns, err = p.engine.Turns(ctx, who.ID, id, cmp.Or(max(before, 0), chat.Latest), turnsPerPage); err != nil {
			return err
		}
	}
	if v.permissions, err = p.engine.Permissions(ctx, who.ID); err != nil {
		return err
	}
	if v.standing, err = p.engine.Ledger.Standing(ctx, who.ID); err != nil {
		return err
	}
	v.acting, err = p.engine.Acting(ctx, who)
	if v.off = chat.NoticeOf(err); err == nil {
		v.user = p.userName(ctx, v.acting.UserID)
	} else if v.off == nil {
		return err
	}
	ui.Render(c, status, p.chatPage(v))
	return nil
}

func (p *pages) userName(ctx context.Context, id int64) string {
	users, _ := p.Site.DB.Users(ctx, []int64{id}) // The id will do.
	return cmp.Or(users[id].FullName, fmt.Sprint("id:", id))
}

func (p *pages) send(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	id, err := p.engine.Send(ctx, person(ctx), c.Param("id"), form.Get("text"), form.Values["file"])
	if refused := chat.NoticeOf(err); refused != nil {
		status := http.StatusUnprocessableEntity
		switch refused.Kind {
		case chat.OverRate:
			status = http.StatusTooManyRequests
		case chat.BadFile:
			form.Del("file")
		}
		return p.render(c, status, view{form: form, refused: refused})
	}
	return back(c, id, err)
}

func back(c *gin.Context, conversation string, err error) error {
	if err == nil {
		ui.Redirect(c, pathOf(conversation), "")
	}
	return err
}

func (p *pages) stop(c *gin.Context) error {
	ctx, id := c.Request.Context(), c.Param("id")
	return back(c, id, p.engine.Stop(ctx, person(ctx).ID, id))
}

func (p *pages) decide(c *gin.Context) error {
	ctx, id := c.Request.Context(), c.Param("id")
	return back(c, id, p.engine.Decide(ctx, person(ctx), id, c.Param("approval"), chat.Decision(c.Param("decision"))))
}

func (p *pages) rename(c *gin.Context) error {
	ctx, id := c.Request.Context(), c.Param("id")
	return back(c, id, p.engine.Rename(ctx, person(ctx).ID, id, c.PostForm("title")))
}

func (p *pages) delete(c *gin.Context) error {
	ctx := c.Request.Context()
	return back(c, "", p.engine.Delete(ctx, person(ctx).ID, c.Param("id")))
}

func (p *pages) withdraw(c *gin.Context) error {
	ctx := c.Request.Context()
	return back(c, url.PathEscape(c.PostForm("conversation")), p.engine.Withdraw(ctx, person(ctx).ID, c.PostForm("tool")))
}

// attach answers a script with an upload slot.
func (p *pages) attach(c *gin.Context) error {
	ctx := c.Request.Context()
	slot, err := p.engine.Attach(ctx, person(ctx), c.PostForm("filename"))
	if refused := chat.NoticeOf(err); refused != nil {
		c.String(http.StatusUnprocessableEntity, "%s", explain(ctx, refused))
	} else if err != nil {
		return err
	} else {
		c.JSON(http.StatusOK, struct {
			Upload string `json:"upload"`
			File   string `json:"file"`
		}{strings.TrimPrefix(slot.UploadURL, p.URL), slot.FileURL})
	}
	return nil
}

// event is what has changed on the page.
type event struct {
	State chat.State `json:"state"`
	// HTML is elements, each to replace the one with its id.
	HTML string `json:"html"`
}

// events streams a running turn as server-sent events.
func (p *pages) events(c *gin.Context) error {
	ctx := c.Request.Context()
	who := person(ctx)
	var shown *chat.Turn
	err := p.engine.Watch(ctx, who.ID, c.Param("id"), func(t *chat.Turn, writing string) error {
		parts := p.writing(writing)
		if t != shown {
			standing, err := p.engine.Ledger.Standing(ctx, who.ID)
			if err != nil {
				return err
			}
			shown, parts = t, templ.Join(p.turn(t, writing), balance(standing))
		}
		html, err := templ.ToGoHTML(ctx, parts)
		if err != nil {
			return err
		}
		c.Header("X-Accel-Buffering", "no") // Or nginx holds the events back.
		c.SSEvent("message", event{t.State, string(html)})
		c.Writer.Flush()
		return nil
	})
	if c.Writer.Written() {
		return nil // The browser connects again if the turn is not over.
	}
	return err
}

// visible spells out the characters that could hide or reorder what is approved.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.Is(unicode.Cf, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// fileName is the last part of a fileUrl.
func fileName(fileURL string) string {
	name, _ := url.PathUnescape(fileURL[strings.LastIndex(fileURL, "/")+1:]) // It is only a label.
	return name
}
