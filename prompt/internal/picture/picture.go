// Package picture fits images to the limits that providers have in common.
// It knows nothing of MCP or of base64.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers its decoder, as do bmp and webp
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp"
)

const (
	// MaxSide is Anthropic's limit for requests that hold many images.
	MaxSide = 2000
	// MaxBytes is Bedrock's limit.
	MaxBytes = 3_750_000

	maxDecodedPixels = 50_000_000
)

// Picture is an image that providers take.
type Picture struct {
	Data     []byte
	MIMEType string
	// Size differs from Original if the image was scaled down.
	Size, Original image.Point
}

// A Fitter bounds the pixels that it decodes over all its images, since a few
// bytes can claim any size.
type Fitter struct{ decodedPixels int64 }

// Fit returns an image unchanged if it is within the limits. Its type is read
// from its bytes, because providers refuse one that is mislabelled.
func (f *Fitter) Fit(data []byte) (Picture, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return Picture{}, errors.New("it is not a PNG, JPEG, GIF, WebP or BMP image")
	}
	size := image.Pt(config.Width, config.Height)
	if max(size.X, size.Y) <= MaxSide && len(data) <= MaxBytes && format != "bmp" {
		return Picture{Data: data, MIMEType: "image/" + format, Size: size, Original: size}, nil
	}
	if int64(size.X) > (maxDecodedPixels-f.decodedPixels)/int64(size.Y) {
		return Picture{}, fmt.Errorf("at %dx%d pixels it is too large to scale down", size.X, size.Y)
	}
	f.decodedPixels += int64(size.X) * int64(size.Y)
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil || source.Bounds().Empty() {
		return Picture{}, errors.New("it is damaged")
	}
	scaled := scale(source)
	p := Picture{Size: scaled.Bounds().Size(), Original: size}
	p.Data, p.MIMEType, err = encode(scaled, format != "jpeg")
	return p, err
}

func scale(source image.Image) image.Image {
	from := source.Bounds()
	side := max(from.Dx(), from.Dy())
	if side <= MaxSide {
		return source
	}
	shrink := func(n int) int { return max(1, int(int64(n)*MaxSide/int64(side))) }
	scaled := image.NewRGBA(image.Rect(0, 0, shrink(from.Dx()), shrink(from.Dy())))
	x := float64(scaled.Rect.Dx()) / float64(from.Dx())
	y := float64(scaled.Rect.Dy()) / float64(from.Dy())
	// Scale would hold 32 bytes for each pixel of a half-scaled copy; Transform holds none.
	draw.BiLinear.Transform(scaled, f64.Aff3{x, 0, -x * float64(from.Min.X), 0, y, -y * float64(from.Min.Y)}, source, from, draw.Src, nil)
	return scaled
}

// encode gives up as little quality as MaxBytes allows.
func encode(source image.Image, lossless bool) (data []byte, mimeType string, err error) {
	var out bytes.Buffer
	if lossless {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		if err := encoder.Encode(&out, source); err != nil || out.Len() <= MaxBytes {
			return out.Bytes(), "image/png", err
		}
	}
	// JPEG would turn what is transparent black.
	opaque := image.NewRGBA(source.Bounds())
	draw.Draw(opaque, opaque.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(opaque, opaque.Rect, source, opaque.Rect.Min, draw.Over)
	for _, quality := range []int{85, 60, 30} {
		out.Reset()
		if err := jpeg.Encode(&out, opaque, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= MaxBytes {
			return out.Bytes(), "image/jpeg", err
		}
	}
	return nil, "", errors.New("it cannot be compressed enough")
}
