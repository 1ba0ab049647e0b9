package writes

import (
	"context"
	"fmt"
	"maps"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getPost    = "mod_forum_get_discussion_post"
	updatePost = "mod_forum_update_discussion_post"
)

// posts are the forum posts that the user may edit, by ID.
var posts = &gateway.Kind{Name: "forum post", Noun: "post", Uses: []string{getPost}, Read: readEach(readPost), Restore: restorePosts}

var (
	postMessage, postFormat = setting{"message", "message", asRich}, setting{"messageformat", "message's format", asNumber}
	postSettings            = settings{{"subject", "subject", asText}, postMessage, postFormat}
)

var postChecks = []gateway.Check{{
	Function: updatePost, Kinds: []*gateway.Kind{posts}, Plan: planPost,
	Pitfalls: []string{"It takes a post's id, not a discussion's. message replaces the whole text, and is HTML. An empty subject or message keeps the present one."},
}}

func readPost(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	answer, err := ask(ctx, c, getPost, object{"postid": ref.ID})
	if err != nil || at(answer, "post", "capabilities", "edit") != true {
		return nil, err
	}
	post, err := recordOf(ctx, c, "forum_posts", ref.ID)
	return &gateway.Thing{Name: fmt.Sprintf("post %q", post["subject"]), Cells: postSettings.cells(c, post)}, err
}

func restorePosts(_ *gateway.Call, targets []gateway.Target) []gateway.Write {
	return each(targets, func(t gateway.Target) gateway.Write {
		args := object{"postid": t.Ref.ID}
		postSettings.restore(t, args)
		if args[postFormat.name] != nil {
			settings{postMessage}.keep(t.Now, args) // Moodle takes a format only with a text.
		}
		return gateway.Write{Function: updatePost, Args: args}
	})
}

func planPost(ctx context.Context, c *gateway.Call, p *gateway.Plan) error {
	ref := posts.Ref(0, numberAt(p.Args, "postid"))
	things, err := p.Read(ctx, ref)
	if err != nil {
		return err
	}
	now, ok := things[ref]
	if !ok {
		p.Refuse(ref, "you may not edit post %d: it is someone else's, or the time for editing it has passed", ref.ID)
		return nil
	}
	args := maps.Clone(p.Args)
	maps.DeleteFunc(args, func(_ string, value any) bool { return value == "" })
	if args[postMessage.name] == nil {
		delete(args, postFormat.name)
	}
	postSettings.want(c, p, ref, now, args, "postid")
	settings{postFormat}.keep(now, p.Args) // Moodle would make it HTML.
	return nil
}
