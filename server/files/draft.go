package files

import (
	"context"
	"errors"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
)

type draftArgs struct {
	FileURL string `json:"fileurl" param:"url" doc:"The fileUrl from moodle_request_file_upload, once the file is uploaded"`
	ItemID  int64  `json:"itemid,omitempty" doc:"A draft area to add the file to. Leave it out for a new one."`
}

type draftResult struct {
	ItemID   int64  `json:"itemid" doc:"For an argument such as files_filemanager or attachmentsid"`
	Filename string `json:"filename" param:"file"`
	Bytes    int64  `json:"bytes"`
}

func (s *Service) draftTool() gateway.Extension {
	return gateway.Tool[draftArgs, draftResult]{
		Name: "moodle_file_to_draft", Effect: catalog.Write, Role: catalog.User,
		Summary: "Put an uploaded file into a draft area, for the item id that a file submission or a forum attachment needs",
		Prepare: func(ctx context.Context, c *gateway.Call, args draftArgs) error {
			if args.ItemID < 0 {
				return errors.New("itemid must be a draft area's, or left out")
			}
			t, err := s.own(ctx, c.Session.Key, args.FileURL)
			guardPublishing(c, t)
			return err
		},
		Run: func(ctx context.Context, c *gateway.Call, args draftArgs) (draftResult, error) {
			file, err := s.Open(ctx, c.Session.Key, args.FileURL)
			if err != nil {
				return draftResult{}, err
			}
			defer file.Close()
			draft, err := c.Upload(ctx, args.ItemID, moodleName(file.Filename), file, file.Size)
			return draftResult{ItemID: draft.ItemID, Filename: draft.Filename, Bytes: file.Size}, err
		},
	}.Extension()
}
