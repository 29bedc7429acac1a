package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/draw"
)

type encoder func(io.Writer, image.Image) error

func asJPEG(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }
func asGIF(w io.Writer, m image.Image) error  { return gif.Encode(w, m, nil) }

func encoded(t testing.TB, encode encoder, m image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := encode(&data, m); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// halves is black on the left and white on the right.
func halves(width, height int) image.Image {
	m := image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Black, color.White})
	for i := range m.Pix {
		m.Pix[i] = uint8(i % width * 2 / width)
	}
	return m
}

func TestFit(t *testing.T) {
	for _, c := range []struct {
		encode    encoder
		from, to  image.Point
		mimeType  string
		unchanged bool
	}{
		{png.Encode, image.Pt(2000, 8), image.Pt(2000, 8), "image/png", true},
		{asGIF, image.Pt(32, 8), image.Pt(32, 8), "image/png", false},
		{bmp.Encode, image.Pt(32, 8), image.Pt(32, 8), "image/png", false},
		{png.Encode, image.Pt(32, 4000), image.Pt(16, 2000), "image/png", false},
		{asGIF, image.Pt(9000, 1), image.Pt(2000, 1), "image/png", false},
		{asJPEG, image.Pt(4000, 16), image.Pt(2000, 8), "image/jpeg", false},
	} {
		data := encoded(t, c.encode, halves(c.from.X, c.from.Y))
		p, err := new(Fitter).Fit(data)
		if err != nil || p.Original != c.from || p.Size != c.to || p.MIMEType != c.mimeType ||
			bytes.Equal(p.Data, data) != c.unchanged {
			t.Fatalf("%v gives %v, %s, %v", c.from, p.Size, p.MIMEType, err)
		}
		m, format, err := image.Decode(bytes.NewReader(p.Data))
		if err != nil || m.Bounds().Size() != c.to || "image/"+format != c.mimeType {
			t.Fatalf("%v gives data of format %q: %v", c.from, format, err)
		}
		left, _, _, _ := m.At(0, 0).RGBA()
		if right, _, _, _ := m.At(c.to.X-1, c.to.Y-1).RGBA(); left > 0x1000 || right < 0xf000 {
			t.Errorf("%v: the corners are %x and %x", c.from, left, right)
		}
	}
}

func TestHeavyImageBecomesAJPEG(t *testing.T) {
	noise := image.NewNRGBA64(image.Rect(0, 0, 700, 700))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	data := encoded(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode, noise)
	if p, err := new(Fitter).Fit(data); err != nil || len(p.Data) > MaxBytes || p.MIMEType != "image/jpeg" {
		t.Errorf("%d bytes give %d of %s, %v", len(data), len(p.Data), p.MIMEType, err)
	}
}

func TestABrokenOptionalChunkDoesNoHarm(t *testing.T) {
	const afterHeader = 33
	data := slices.Insert(encoded(t, png.Encode, halves(8, 8)), afterHeader, []byte("\x00\x00\x00\x01iCCPx0000")...)
	if p, err := new(Fitter).Fit(data); err != nil || !bytes.Equal(p.Data, data) {
		t.Errorf("got %q, %v", p.Data, err)
	}
}

func TestRefusals(t *testing.T) {
	wide := encoded(t, png.Encode, halves(4000, 8))
	small, photo := encoded(t, png.Encode, halves(400, 80)), encoded(t, asJPEG, halves(400, 80))
	bomb := encoded(t, asGIF, halves(2, 2))
	binary.LittleEndian.PutUint32(bomb[len("GIF89a"):], 0xffffffff)
	for _, c := range []struct {
		fitter Fitter
		data   []byte
		want   string
	}{
		{Fitter{}, []byte("<svg/>"), "not a PNG"},
		{Fitter{}, wide[:len(wide)-30], "damaged"},
		{Fitter{}, small[:len(small)-30], "damaged"},
		{Fitter{}, photo[:len(photo)-30], "damaged"},
		{Fitter{images: maxImages}, small, "at most"},
		{Fitter{bytes: maxTotalBytes - 10}, small, "at most"},
		{Fitter{bytes: maxTotalBytes - 10}, wide, "at most"},
		{Fitter{}, bomb, "65535x65535"},
		{Fitter{decodedPixels: maxDecodedPixels - 100}, wide, "too large"},
	} {
		if _, err := c.fitter.Fit(c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func BenchmarkFitScreenshot(b *testing.B) {
	screen := image.NewNRGBA(image.Rect(0, 0, 3840, 2160))
	data := encoded(b, png.Encode, screen)
	for b.Loop() {
		if _, err := new(Fitter).Fit(data); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAScaledPhotoKeepsItsRotation(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 3000, 1000))
	draw.Draw(stored, image.Rect(0, 0, 600, 300), image.White, image.Point{}, draw.Src)
	var photo bytes.Buffer
	if err := jpeg.Encode(&photo, stored, nil); err != nil {
		t.Fatal(err)
	}
	// Where the white corner is shown, for each orientation.
	for n, corner := range []image.Point{{9, 9}, {1990, 9}, {1990, 660}, {9, 660}, {9, 9}, {660, 9}, {660, 1990}, {9, 1990}} {
		exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" +
			string(rune(n+1)) + "\x00\x00\x00\x00\x00\x00"
		p, err := new(Fitter).Fit(slices.Concat(photo.Bytes()[:2], []byte(exif), photo.Bytes()[2:]))
		if err != nil {
			t.Fatal(err)
		}
		shown, _, _ := image.Decode(bytes.NewReader(p.Data))
		if red, _, _, _ := shown.At(corner.X, corner.Y).RGBA(); red < 0xf000 || (p.Size.Y > p.Size.X) != (n >= 4) {
			t.Errorf("orientation %d: the size is %v, and %v is not white", n+1, p.Size, corner)
		}
	}
}
