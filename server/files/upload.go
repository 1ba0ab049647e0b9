package files

import (
	"context"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

const uploadToolName = "moodle_request_file_upload"

type uploadArgs struct {
	Filename string `json:"filename" doc:"With its extension"`
	Text     string `json:"text,omitempty" doc:"A small text file's content, in place of an upload"`
}

type uploadResult struct {
	UploadURL string `json:"uploadUrl,omitempty" param:"url" doc:"Takes one PUT, and shows a drop zone in a browser"`
	FileURL   string `json:"fileUrl" param:"url" doc:"For other tools, and for downloading"`
	ExpiresAt string `json:"expiresAt" doc:"When an unused link closes, or given text is deleted"`
	MaxBytes  int64  `json:"maxBytes,omitempty" doc:"The largest file that the link takes"`
	Next      string `json:"next"`
}

func (s *Service) uploadTool() gateway.Extension {
	return gateway.Tool[uploadArgs, uploadResult]{
		Name: uploadToolName, Effect: catalog.Write, Role: catalog.User,
		Summary: "Get a temporary link to upload a file to, and the fileUrl that other tools take",
		Run: func(ctx context.Context, c *gateway.Call, args uploadArgs) (uploadResult, error) {
			if args.Text != "" {
				slot, err := s.Save(ctx, c.Session.Key, args.Filename, strings.NewReader(args.Text))
				return uploadResult{FileURL: slot.FileURL, ExpiresAt: localTime(c, slot.Expires), Next: "The file is stored: pass fileUrl to a tool."}, err
			}
			slot, err := s.Request(ctx, c.Session.Key, args.Filename)
			return uploadResult{
				UploadURL: slot.UploadURL, FileURL: slot.FileURL, ExpiresAt: localTime(c, slot.Expires), MaxBytes: s.limits.Size.Bytes,
				Next: "PUT the file to uploadUrl (curl -T FILE URL), or have the person open uploadUrl and drop it there. Then pass fileUrl to a tool.",
			}, err
		},
	}.Extension()
}

func localTime(c *gateway.Call, t time.Time) string {
	return t.In(c.Session.Location()).Format(time.RFC3339)
}
