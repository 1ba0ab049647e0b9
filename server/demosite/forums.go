package demosite

import (
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

func (c *call) forums(args row) any {
	var forums []row
	for _, course := range c.coursesOrMine(args.list("courseids")) {
		if c.role(course) == 0 {
			continue
		}
		forums = append(forums, c.rows(`SELECT f.*, a.id AS cmid, 1 AS introformat, 1 AS cancreatediscussions,
				(SELECT COUNT(*) FROM {forum_discussions} WHERE forum = f.id) AS numdiscussions
			FROM {forum} f JOIN activities a ON a.modname = 'forum' AND a.instance = f.id WHERE f.course = ?`, course)...)
	}
	return forums
}

// discussionOrders are Moodle's sort orders, by number. -1 is the default.
var discussionOrders = map[int64]string{
	-1: "d.timemodified DESC, d.id DESC", 1: "d.timemodified DESC, d.id DESC", 2: "d.timemodified, d.id",
	3: "p.created DESC, d.id DESC", 4: "p.created, d.id", 5: "numreplies DESC, d.id DESC", 6: "numreplies, d.id",
}

func (c *call) discussions(args row) any {
	c.enter(c.record("forum", args["forumid"])["course"], catalog.Student, errNotEnrolled)
	order, known := discussionOrders[args.int("sortorder")]
	c.require(known, invalidParameter("unknown sortorder"))
	// The id of a row is that of the discussion's first post.
	discussions := c.rows(`SELECT p.*, d.name, d.groupid, d.timemodified, d.usermodified, 1 AS messageformat, 1 AS canreply,
			u.fullname AS userfullname, m.fullname AS usermodifiedfullname, ?1 AS userpictureurl, ?1 AS usermodifiedpictureurl,
			(SELECT COUNT(*) - 1 FROM {forum_posts} WHERE discussion = d.id) AS numreplies
		FROM {forum_discussions} d JOIN {forum_posts} p ON p.id = d.firstpost JOIN {user} u ON u.id = d.userid JOIN {user} m ON m.id = d.usermodified
		WHERE d.forum = ?2 ORDER BY `+order, c.picture(), args["forumid"])
	if args.int("page") >= 0 {
		discussions = window(discussions, args.int("page")*args.int("perpage"), args.int("perpage"))
	}
	return row{"discussions": discussions}
}

// exportPosts returns the posts that meet an SQL condition, oldest first.
func (c *call) exportPosts(where string, args ...any) []row {
	posts := c.rows(`SELECT p.*, p.discussion AS discussionid, p.parent AS hasparent, NULLIF(p.parent, 0) AS parentid, 1 AS messageformat,
			p.created AS timecreated, p.modified AS timemodified, 'Re: ' || p.subject AS replysubject, u.fullname
		FROM {forum_posts} p JOIN {user} u ON u.id = p.userid WHERE `+where+` ORDER BY p.created, p.id`, args...)
	for _, p := range posts {
		p["author"] = row{"id": p["userid"], "fullname": p["fullname"], "urls": row{"profile": c.link("/user/view.php?id=%d", p["userid"])}}
		p["capabilities"] = row{"view": true, "reply": true}
		p["urls"] = row{"view": c.link("/mod/forum/discuss.php?d=%d#p%d", p["discussion"], p["id"])}
	}
	return posts
}

func (c *call) posts(args row) any {
	d := c.record("forum_discussions", args["discussionid"])
	c.enter(d["course"], catalog.Student, errNotEnrolled)
	posts := c.exportPosts("p.discussion = ?", d["id"])
	if strings.EqualFold(args.text("sortdirection"), "DESC") {
		slices.Reverse(posts)
	}
	return row{"posts": posts, "forumid": d["forum"], "courseid": d["course"]}
}

func (c *call) addDiscussion(args row) any {
	forum := c.record("forum", args["forumid"])
	c.enter(forum["course"], catalog.Student, errNotEnrolled)
	id, _ := c.startDiscussion(forum, c.me(), args.text("subject"), args.text("message"), time.Now().Unix())
	return row{"discussionid": id}
}

func (c *call) addPost(args row) any {
	parent := c.find("SELECT p.*, d.course FROM {forum_posts} p JOIN {forum_discussions} d ON d.id = p.discussion WHERE p.id = ?", args["postid"])
	c.require(parent != nil, refusal("invalidparentpostid", "There is no such post."))
	c.enter(parent["course"], catalog.Student, errNotEnrolled)
	id := c.post(parent.int("discussion"), parent.int("id"), c.me(), args.text("subject"), args.text("message"), time.Now().Unix())
	reply := row{"postid": id}
	for _, p := range c.exportPosts("p.id = ?", id) {
		reply["post"] = p
	}
	return reply
}

func (c *call) startDiscussion(forum row, user int64, subject, message string, when int64) (discussion, post int64) {
	discussion = c.insert("forum_discussions", row{"course": forum["course"], "forum": forum["id"], "name": subject, "userid": user})
	return discussion, c.post(discussion, 0, user, subject, message, when)
}

func (c *call) post(discussion, parent, user int64, subject, message string, when int64) int64 {
	id := c.insert("forum_posts", row{"discussion": discussion, "parent": parent, "userid": user, "subject": subject, "message": message, "created": when, "modified": when})
	c.exec("UPDATE {forum_discussions} SET firstpost = COALESCE(firstpost, ?), timemodified = ?, usermodified = ? WHERE id = ?", id, when, user, discussion)
	return id
}
