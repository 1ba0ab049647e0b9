// Package files moves files between assistants, people and Moodle.
//
// A transfer is a slot for one file, which belongs to a key and is reached
// through signed links. What is known of it is in the store and its bytes are
// in the state directory, so servers that share both share their transfers.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/bedel-mcp/bedel/server/document"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store *store.Store
	Keys  *keys.Registry
	// Origin is the server's public URL, without a slash at the end.
	Origin   string
	Settings settings.Settings
	Logger   *slog.Logger
}

// Service holds the transfers of all keys. Its errors are written for a key's
// holder.
type Service struct {
	config    Config
	limits    settings.Files
	dir       string
	documents *document.Reader
}

// New returns the transfers in the store.
func New(config Config) *Service {
	return &Service{
		config: config, limits: config.Settings.Files, dir: filepath.Join(config.Store.Dir, "transfers"),
		documents: &document.Reader{CacheDir: filepath.Join(config.Store.Dir, "pdf-engine")},
	}
}

// Extensions returns the file tools, and the guards on what takes a link. It
// only defines them, so s may be nil.
func (s *Service) Extensions() []gateway.Extension {
	return append(s.guards(), s.uploadTool(), s.draftTool(), s.readTool(), s.exportTool())
}

// Slot is a transfer's links.
type Slot struct {
	// UploadURL takes one PUT. It is empty once the slot is filled.
	UploadURL string
	// FileURL serves the file once it is whole.
	FileURL string
	// Expires is when an empty slot closes, or a filled one is deleted.
	Expires time.Time
	// Size is that of a filled slot, in bytes.
	Size int64
}

// Request makes an empty slot for a key with write access.
func (s *Service) Request(ctx context.Context, key keys.Key, filename string) (Slot, error) {
	return s.slot(s.create(ctx, key, fromUpload, filename))
}

// Save makes a slot that is already filled, as if the key had uploaded content.
func (s *Service) Save(ctx context.Context, key keys.Key, filename string, content io.Reader) (Slot, error) {
	return s.slot(s.save(ctx, key, fromUpload, filename, content, -1))
}

// save stores content, whose length is -1 if unknown. A failure leaves nothing.
func (s *Service) save(ctx context.Context, key keys.Key, from source, filename string, content io.Reader, length int64) (transfer, error) {
	t, err := s.create(ctx, key, from, filename)
	if err != nil {
		return t, err
	}
	if err := s.receive(ctx, &t, content, length); err != nil {
		return t, errors.Join(err, s.remove(context.WithoutCancel(ctx), t))
	}
	return t, nil
}

// slot returns the links of a transfer that was just made, or why it was not.
func (s *Service) slot(t transfer, err error) (Slot, error) {
	if err != nil {
		return Slot{}, err
	}
	if s.config.Origin == "" {
		return Slot{}, errors.New("file links need a server to answer them: run `bedel serve` first")
	}
	slot := Slot{FileURL: s.fileURL(t), Expires: t.expires, Size: t.size}
	if !t.finished() {
		slot.UploadURL = s.uploadURL(t)
	}
	return slot, nil
}

// File is a finished transfer, open for reading. The caller closes it.
type File struct {
	io.ReadSeekCloser
	// Filename is the name as it was given, which a link may spell more plainly.
	Filename string
	Size     int64
}

// ErrForeign is the error for a URL that is not one of the key's own links.
var ErrForeign = errors.New("that is not a fileUrl of this key: get one from " + uploadToolName)

// Open opens the finished file behind one of the key's own fileUrls. The error
// for any other URL is [ErrForeign].
func (s *Service) Open(ctx context.Context, key keys.Key, fileURL string) (*File, error) {
	t, err := s.own(ctx, key, fileURL)
	if err != nil {
		return nil, err
	}
	return s.open(t)
}

// own returns the finished transfer behind one of the key's fileUrls.
func (s *Service) own(ctx context.Context, key keys.Key, fileURL string) (transfer, error) {
	if _, isUpload := s.parseUploadURL(fileURL); isUpload {
		return transfer{}, errors.New("that is the uploadUrl: give the fileUrl that came with it")
	}
	token, ok := s.parseFileURL(fileURL)
	if !ok {
		return transfer{}, ErrForeign
	}
	t, err := s.find(ctx, reading, token)
	switch {
	case err != nil:
		return t, err
	case t.keyID != key.ID:
		return t, ErrForeign
	}
	return t, t.readable()
}

func (s *Service) open(t transfer) (*File, error) {
	file, err := os.Open(s.path(t.content))
	if err != nil {
		return nil, fmt.Errorf("opening the stored file: %w", err)
	}
	return &File{ReadSeekCloser: file, Filename: t.name, Size: t.size}, nil
}

func (s *Service) path(content string) string { return filepath.Join(s.dir, content) }
