// Package picture fits images to the limits that providers have in common.
// It knows nothing of MCP or of base64.
package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	_ "image/gif" // registers its decoder, as do bmp and webp
	"image/jpeg"
	"image/png"
	"runtime"
	"slices"
	"sync"

	"github.com/bep/imagemeta"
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

	// maxTotalBytes is 18 MB as base64, within Gemini's 20 MB for a request.
	maxTotalBytes = 13_500_000
	// maxImages is Bedrock's limit for a message.
	maxImages = 20

	maxDecodedPixels = 50_000_000
)

// ErrUnknownFormat is returned for data that no provider would take for an image.
var ErrUnknownFormat = errors.New("it is not a PNG, JPEG, GIF, WebP or BMP image")

var errNoRoom = fmt.Errorf("a result shows at most %d images, of 18 MB in all", maxImages)

// Decoding takes up to 200 MB, so images take turns. The oversized have a queue
// of their own, where they hold up no others.
var decodingOversized, decodingOrdinary sync.Mutex

// Picture is an image that providers take.
type Picture struct {
	Data     []byte
	MIMEType string
	// Size differs from Original if the image was scaled down.
	Size, Original image.Point
	// FirstFrame is set if the original may have had more.
	FirstFrame bool
}

// A Fitter fits the images of one result. It also bounds the pixels that it
// scales over all of them, since a few bytes can claim any size.
type Fitter struct {
	images, bytes int
	decodedPixels int64
}

// Fit returns an image unchanged if it is whole and within the limits. Its type
// is read from its bytes, because providers refuse one that is mislabelled.
func (f *Fitter) Fit(data []byte) (Picture, error) {
	repaired := withoutBrokenExtras(data)
	config, format, err := image.DecodeConfig(bytes.NewReader(repaired))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return Picture{}, ErrUnknownFormat
	}
	size := image.Pt(config.Width, config.Height)
	oversized := max(size.X, size.Y) > MaxSide
	// Gemini takes no GIF, and nobody a BMP.
	asItIs := !oversized && len(data) <= MaxBytes && format != "gif" && format != "bmp"
	if f.images == maxImages || asItIs && f.bytes+len(data) > maxTotalBytes {
		return Picture{}, errNoRoom
	}
	turn := &decodingOrdinary
	if oversized {
		if !f.affords(config) {
			return Picture{}, fmt.Errorf("at %dx%d pixels it is too large to scale down", size.X, size.Y)
		}
		turn = &decodingOversized
	}
	turn.Lock()
	defer turn.Unlock()
	if oversized {
		// Otherwise the next one is decoded beside this one's pixels.
		defer runtime.GC()
	}

	source, _, err := image.Decode(bytes.NewReader(repaired))
	if err != nil || source.Bounds().Empty() {
		return Picture{}, errors.New("it is damaged, or of a kind that cannot be decoded")
	}
	p := Picture{Data: data, MIMEType: "image/" + format, Size: size, Original: size, FirstFrame: format == "gif"}
	if !asItIs {
		// Its metadata is dropped, so the rotation goes into the pixels.
		rotation := orientation(data, format)
		scaled := scale(source, rotation)
		if rotation[0] == 0 {
			p.Original = image.Pt(size.Y, size.X)
		}
		p.Size = scaled.Bounds().Size()
		if p.Data, p.MIMEType, err = encode(scaled, format != "jpeg"); err != nil {
			return Picture{}, err
		}
	}
	if f.bytes+len(p.Data) > maxTotalBytes {
		return Picture{}, errNoRoom
	}
	f.images, f.bytes = f.images+1, f.bytes+len(p.Data)
	return p, nil
}

// withoutBrokenExtras drops a PNG's optional chunks whose checksum is wrong.
// Go's decoder refuses the image for them, and others pass over them.
func withoutBrokenExtras(data []byte) []byte {
	const signature, framing, optional = "\x89PNG\r\n\x1a\n", 12, 0x20
	if !bytes.HasPrefix(data, []byte(signature)) {
		return data
	}
	var kept []byte
	from := 0
	for at := len(signature); at+framing <= len(data); {
		end := at + framing + int(binary.BigEndian.Uint32(data[at:]))
		if end > len(data) {
			break
		}
		chunk, checksum := data[at+4:end-4], binary.BigEndian.Uint32(data[end-4:])
		if chunk[0]&optional != 0 && crc32.ChecksumIEEE(chunk) != checksum {
			kept, from = append(kept, data[from:at]...), end
		}
		at = end
	}
	if from == 0 {
		return data
	}
	return append(kept, data[from:]...)
}

// affords counts an image's pixels, twice if they have 16 bits a channel.
func (f *Fitter) affords(config image.Config) bool {
	column := int64(config.Height)
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		column *= 2
	}
	if int64(config.Width) > (maxDecodedPixels-f.decodedPixels)/column {
		return false
	}
	f.decodedPixels += int64(config.Width) * column
	return true
}

// orientations are the eight of EXIF, as matrices {xx, xy, yx, yy} from stored to shown pixels.
var orientations = [][4]float64{
	{1, 0, 0, 1}, {-1, 0, 0, 1}, {-1, 0, 0, -1}, {1, 0, 0, -1},
	{0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, -1, 0}, {0, 1, -1, 0},
}

func orientation(data []byte, format string) [4]float64 {
	formats := map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "webp": imagemeta.WebP}
	found := orientations[0]
	_, _ = imagemeta.Decode(imagemeta.Options{ // an image with corrupted metadata is shown as it is stored
		R: bytes.NewReader(data), ImageFormat: formats[format], Sources: imagemeta.EXIF,
		HandleTag: func(tag imagemeta.TagInfo) error {
			if n, _ := tag.Value.(uint16); tag.Tag == "Orientation" && n >= 1 && n <= 8 {
				found = orientations[n-1]
			}
			return nil
		},
	})
	return found
}

func scale(source image.Image, turn [4]float64) image.Image {
	from := source.Bounds()
	side := max(from.Dx(), from.Dy(), MaxSide)
	if side == MaxSide && turn == orientations[0] {
		return source
	}
	shown := from.Size()
	if turn[0] == 0 {
		shown = image.Pt(shown.Y, shown.X)
	}
	shrink := func(n int) int { return max(1, int(int64(n)*MaxSide/int64(side))) }
	scaled := image.NewRGBA(image.Rect(0, 0, shrink(shown.X), shrink(shown.Y)))
	// Each row maps the centre of the source to the centre of the result.
	row := func(x, y float64, before, after int) []float64 {
		factor := float64(after) / float64(before)
		centre := x*float64(from.Min.X+from.Max.X) + y*float64(from.Min.Y+from.Max.Y)
		return []float64{factor * x, factor * y, (float64(after) - factor*centre) / 2}
	}
	matrix := slices.Concat(row(turn[0], turn[1], shown.X, scaled.Rect.Dx()),
		row(turn[2], turn[3], shown.Y, scaled.Rect.Dy()))
	// Scale would hold 32 bytes for each pixel of a half-scaled copy; Transform holds none.
	draw.BiLinear.Transform(scaled, f64.Aff3(matrix), source, from, draw.Src, nil)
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
