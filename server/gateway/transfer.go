package gateway

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

// Download is a file on its way from Moodle.
type Download struct {
	io.Reader
	Name string
	// Size is in bytes, or -1 if Moodle did not say.
	Size int64
}

// maxAnswer bounds what is read of an answer that is not a file.
const maxAnswer = 64 << 10

// Download fetches the file behind one of this Moodle's pluginfile links, if
// the key's courses allow it, and hands it to receive. The link itself is never
// requested: only the file's path is taken from it.
func (c *Call) Download(ctx context.Context, link string, receive func(Download) error) error {
	file, err := parseFileLink(c.Session.Site().URL, link)
	if err != nil {
		return err
	}
	if err := c.confineFile(ctx, file); err != nil {
		return err
	}
	// In the body, the token stays out of the web server's logs.
	body := func(token string) (string, io.Reader, int64) {
		form := url.Values{"token": {token}, "file": {file.path()}}.Encode()
		return "application/x-www-form-urlencoded", strings.NewReader(form), int64(len(form))
	}
	return c.transfer(ctx, "pluginfile.php", body, func(resp *http.Response) error {
		content := bufio.NewReaderSize(resp.Body, maxAnswer)
		// Moodle names every file that it sends, and refuses with HTTP 200 too.
		if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Disposition") == "" {
			start, _ := content.Peek(maxAnswer) // A short answer ends early.
			if resp.StatusCode == http.StatusNotFound {
				return errors.New("there is no such file in Moodle, or this user may not open it: take the link from a fresh result")
			}
			if err := transferRefusal(resp, start, "Can download files"); err != nil {
				return err
			}
			if kind := resp.Header.Get("Content-Type"); strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "application/json") {
				return errors.New("the site answered with a page of its own in place of the file: `bedel doctor` shows the administrator why")
			}
		}
		return receive(Download{Reader: content, Name: file.name(), Size: resp.ContentLength})
	})
}

// Draft is a file in one of the user's draft areas.
type Draft struct {
	ItemID int64
	// Filename is the name that Moodle gave it.
	Filename string
}

// Upload puts size bytes of content into a draft area of the key's user, a new
// one if itemID is 0. Only a running write can do so.
func (c *Call) Upload(ctx context.Context, itemID int64, filename string, content io.Reader, size int64) (draft Draft, err error) {
	if !c.running || c.Effect == catalog.Read {
		return draft, fmt.Errorf("%s may not upload to Moodle", c.Entry.Name)
	}
	var form bytes.Buffer // Writing to it cannot fail.
	parts := multipart.NewWriter(&form)
	body := func(token string) (string, io.Reader, int64) {
		_ = parts.WriteField("token", token)
		_ = parts.WriteField("itemid", strconv.FormatInt(itemID, 10))
		_, _ = parts.CreateFormFile("file", filename)
		head := form.Len()
		_ = parts.Close()
		// PHP behind some web servers sees no body unless its length is given.
		whole := io.MultiReader(bytes.NewReader(form.Bytes()[:head]), content, bytes.NewReader(form.Bytes()[head:]))
		return parts.FormDataContentType(), whole, int64(form.Len()) + size
	}
	err = c.transfer(ctx, "upload.php", body, func(resp *http.Response) error {
		answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
		if err != nil {
			return fmt.Errorf("%w: %w", rest.ErrOutcomeUnknown, err)
		}
		draft, err = readDraft(resp, answer)
		return err
	})
	return draft, err
}

func readDraft(resp *http.Response, answer []byte) (Draft, error) {
	err := transferRefusal(resp, answer, "Can upload files")
	// Past post_max_size PHP drops every field, the token among them.
	if refusal, ok := errors.AsType[*rest.Error](err); ok && refusal.Code == "missingparam" || resp.StatusCode == http.StatusRequestEntityTooLarge {
		return Draft{}, errors.New("the file is larger than Moodle's web server accepts: use a smaller one, or ask the administrator to raise post_max_size and the web server's own limit")
	} else if err != nil {
		return Draft{}, err
	}
	var results []struct {
		ItemID    int64  `json:"itemid"`
		Filename  string `json:"filename"`
		Error     string `json:"error"`
		ErrorType string `json:"errortype"`
	}
	// PHP may have printed notices first.
	if json.Unmarshal(answer[max(bytes.Index(answer, []byte(`[{"`)), 0):], &results) != nil || len(results) != 1 {
		return Draft{}, fmt.Errorf("%w: Moodle's answer to the upload could not be read", rest.ErrOutcomeUnknown)
	}
	switch r := results[0]; {
	case r.ErrorType == "fileoversized":
		return Draft{}, errors.New("the file is larger than this Moodle's maximum upload size: use a smaller one")
	case r.Error != "":
		return Draft{}, &rest.Error{Code: r.ErrorType, Message: r.Error}
	default:
		return Draft{ItemID: r.ItemID, Filename: r.Filename}, nil
	}
}

// transferRefusal returns the refusal that an answer holds, or nil. setting
// names the service's switch for this kind of transfer.
func transferRefusal(resp *http.Response, answer []byte, setting string) error {
	var refusal struct {
		Message string `json:"error"`
		Code    string `json:"errorcode"`
	}
	// Anything that is not Moodle's error leaves the code empty.
	_ = json.Unmarshal(answer[max(bytes.Index(answer, []byte(`{"error"`)), 0):], &refusal)
	switch {
	case refusal.Code == "accessexception":
		return fmt.Errorf("the transfer was refused by Moodle (accessexception): the administrator must turn on %q for the external service of this key's token", setting)
	case refusal.Code != "":
		return &rest.Error{Code: refusal.Code, Message: refusal.Message}
	case resp.StatusCode/100 == 3:
		return errors.New("the site redirects this request, and Bedel follows no redirect: the file may be kept outside Moodle, so open it in a browser")
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("the site answered the transfer with HTTP %d", resp.StatusCode)
	}
	return nil
}

// transfer posts to one of the web service's file scripts. It counts as in
// flight until read returns, and its error never holds the token.
func (c *Call) transfer(ctx context.Context, script string, body func(token string) (contentType string, content io.Reader, length int64), read func(*http.Response) error) error {
	g, client := c.Session.gateway, c.Session.client
	token, err := g.config.Keys.MoodleToken(c.Session.Key)
	if err != nil {
		return err
	}
	contentType, content, length := body(token)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, client.URL()+"/webservice/"+script, content)
	if err != nil {
		return err
	}
	req.ContentLength = length
	req.Header.Set("Content-Type", contentType)
	if err := g.admission.acquire(ctx, c.job.usage); err != nil {
		return err
	}
	defer g.admission.release(c.job.usage)
	resp, err := client.Transport().RoundTrip(req)
	if err != nil {
		return fmt.Errorf("the transfer with Moodle failed: %w", err)
	}
	defer resp.Body.Close()
	if err = read(resp); err != nil && strings.Contains(err.Error(), token) {
		return errors.New(strings.ReplaceAll(err.Error(), token, "the token"))
	}
	return err
}
