package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/document"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/isolate"
)

type readArgs struct {
	FileURL string `json:"fileurl" doc:"A pluginfile.php link from a result, such as contents.fileurl of core_course_get_contents"`
	Link    bool   `json:"link,omitempty" doc:"Give a temporary download link in place of the content"`
}

type readResult struct {
	Filename    string `json:"filename" param:"file"`
	Bytes       int64  `json:"bytes"`
	Kind        string `json:"kind,omitempty" doc:"pdf, docx, pptx, html, text or image"`
	Pages       int    `json:"pages,omitempty" doc:"Or slides"`
	DownloadURL string `json:"downloadUrl,omitempty" param:"url" doc:"For a file of another kind"`
	ExpiresAt   string `json:"expiresAt,omitempty"`
	Text        string `json:"text,omitempty" param:"verbatim"`
}

// maxText bounds one document's text: some thousands of pages.
const maxText = 8 << 20

func (s *Service) readTool() gateway.Extension {
	return gateway.Tool[readArgs, readResult]{
		Name: "moodle_read_file", Effect: catalog.Read, Role: catalog.User,
		Summary: "Read or download a course file, attachment or submitted file: the text of a PDF, Word or PowerPoint document, or an image",
		Run:     s.read,
	}.Extension()
}

func (s *Service) read(ctx context.Context, c *gateway.Call, args readArgs) (readResult, error) {
	var t transfer
	err := c.Download(ctx, args.FileURL, func(file gateway.Download) (err error) {
		t, err = s.save(ctx, c.Session.Key, fromMoodle, file.Name, file, file.Size)
		return err
	})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return readResult{}, errors.New("the download from Moodle was cut off: try again")
	} else if err != nil {
		return readResult{}, err
	}
	result := readResult{Filename: t.name, Bytes: t.size}
	var kind document.Kind
	if !args.Link {
		kind, err = document.KindOf(s.path(t.content), t.name)
	}
	if err == nil && kind == document.Other {
		if !args.Link {
			c.Note("Bedel cannot show this kind of file: give the person the link.")
		}
		slot, err := s.slot(t, nil)
		result.DownloadURL, result.ExpiresAt = slot.FileURL, localTime(c, slot.Expires)
		return result, err
	}
	if err == nil {
		err = s.show(ctx, c, t, kind, &result)
	}
	if err != nil {
		err = fmt.Errorf("%q cannot be read: %w. With link: true, this call gives a download link instead", t.name, err)
	}
	return result, errors.Join(err, s.remove(context.WithoutCancel(ctx), t))
}

func (s *Service) show(ctx context.Context, c *gateway.Call, t transfer, kind document.Kind, result *readResult) error {
	if t.size > s.limits.DocumentSize.Bytes {
		return fmt.Errorf("it is larger than the limit of %s for documents", s.limits.DocumentSize)
	}
	limits := s.config.Settings.Limits
	content, err := s.documents.Read(ctx, s.path(t.content), kind, isolate.Limits{
		Time: s.limits.DocumentTime.Duration, Memory: limits.ChildMemory.Bytes,
		// The items of a request are all in memory at once.
		Output: min(maxText, limits.ReplySize.Bytes/int64(max(len(c.Request.Each), 1))),
	})
	if err != nil {
		return err
	}
	result.Kind, result.Pages, result.Text = string(kind), content.Pages, content.Text
	if content.Image != nil {
		c.Attach(gateway.Image{MIMEType: content.ImageType, Data: content.Image})
	}
	if len(content.Textless) > 0 {
		c.Note("In %q these pages have no text, and may be scans or pictures: %s.", t.name, strings.Trim(fmt.Sprint(content.Textless), "[]"))
	}
	return nil
}
