package document

import (
	"bytes"
	"image"
	"image/color"
	"io"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // The one format that imaging does not bring.
)

// A picture past either bound is shrunk. Models see no more detail than this,
// and their APIs refuse pictures that are much larger.
const (
	maxImageBytes = 1 << 20
	maxImageSide  = 2000
)

func readImage(data io.Reader) (Content, error) {
	raw, err := io.ReadAll(data)
	if err != nil {
		return Content{}, err
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return Content{}, damaged(Image)
	}
	// Decoding is also the check: a broken picture fails a model's whole request.
	picture, err := imaging.Decode(bytes.NewReader(raw), imaging.AutoOrientation(true))
	if err != nil || picture.Bounds().Empty() {
		return Content{}, damaged(Image)
	}
	if len(raw) <= maxImageBytes && max(config.Width, config.Height) <= maxImageSide {
		return Content{Image: raw, ImageType: "image/" + format}, nil
	}
	small := imaging.Fit(picture, maxImageSide, maxImageSide, imaging.Box)
	onWhite := imaging.Overlay(imaging.New(small.Rect.Dx(), small.Rect.Dy(), color.White), small, image.Point{}, 1)
	var out bytes.Buffer
	err = imaging.Encode(&out, onWhite, imaging.JPEG, imaging.JPEGQuality(80))
	return Content{Image: out.Bytes(), ImageType: "image/jpeg"}, err
}
