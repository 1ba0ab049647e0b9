package ui

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"

	"github.com/gin-gonic/gin"
)

//go:embed assets messages
var files embed.FS

var (
	baseStyle  = NewAsset(files, "assets/base.css")
	partsStyle = NewAsset(files, "assets/parts.css")
	baseScript = NewAsset(files, "assets/base.js")
	favicon    = NewAsset(files, "assets/icon.svg")
)

// Asset is an embedded style sheet, script or image. Its URL changes with its
// content, so browsers keep it for good.
type Asset struct {
	name string
	data []byte
}

// NewAsset reads an embedded file, and panics if it is missing. Give the result
// to [Web.AddAssets], and name it in a [Page].
func NewAsset(fsys fs.FS, name string) *Asset {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		panic(err)
	}
	sum := sha256.Sum256(data)
	return &Asset{fmt.Sprintf("%x-%s", sum[:5], path.Base(name)), data}
}

// URL is the asset's path on the server.
func (a *Asset) URL() string { return "/assets/" + a.name }

// AddAssets serves the assets to anyone.
func (w *Web) AddAssets(assets ...*Asset) {
	for _, a := range assets {
		w.assets[a.name] = a
	}
}

func (w *Web) serveAsset(c *gin.Context) {
	a, ok := w.assets[c.Param("name")]
	if !ok {
		c.Status(http.StatusNotFound)
		return
	}
	c.Header("Cache-Control", "public, max-age=31536000, immutable")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(http.StatusOK, mime.TypeByExtension(path.Ext(a.name)), a.data)
}
