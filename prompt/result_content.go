package prompt

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"roo-mcp-sidecar/prompt/internal/picture"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	// maxRepeated is how many attachments are looked for in the structured content.
	maxRepeated = 20
	maxLabel    = 200
	maxURI      = 2000
	// minBlock is the length of the shortest block that holds anything.
	minBlock = len(`{"text":"a"}`)
)

// content holds the JSON of the members that blocks and resources may have.
type content struct {
	kind, text, data, mimeType, uri, name, description, resource []byte
}

func readContent(raw []byte) (c content) {
	for key, value := range rawjson.Members(raw) {
		switch key {
		case "type":
			c.kind = value
		case "text":
			c.text = value
		case "data", "blob":
			c.data = value
		case "mimeType":
			c.mimeType = value
		case "uri":
			c.uri = value
		case "name":
			c.name = value
		case "description":
			c.description = value
		case "resource":
			c.resource = value
		}
	}
	return c
}

// stringOf reads anything but a string as "".
func stringOf(literal []byte) string {
	text, _ := rawjson.String(literal)
	return text
}

func (c content) info() ResourceInfo {
	return ResourceInfo{
		URI:         stringOf(c.uri),
		Name:        stringOf(c.name),
		Description: stringOf(c.description),
		MIMEType:    stringOf(c.mimeType),
	}
}

// addContent adds one block of a tool's result.
func (r *rendering) addContent(block []byte) {
	c := readContent(block)
	switch stringOf(c.kind) {
	case "text":
		if text, ok := rawjson.String(c.text); ok {
			r.texts = append(r.texts, textValue{c.text, text})
			r.add(sourceBlock{raw: block, text: text})
			return
		}
	case "image":
		r.addBinary("Image", c, block, nil)
		return
	case "audio":
		r.addBinary("Audio", c, block, block)
		return
	case "resource_link":
		if info := c.info(); info.URI != "" {
			r.add(sourceBlock{raw: block, text: "[Link to resource " + info.line() + "]"})
			return
		}
	case "resource":
		r.addEmbedded(readContent(c.resource), block)
		return
	}
	r.addUnreadable(block)
}

func (r *rendering) addEmbedded(c content, block []byte) {
	label := "Resource " + oneLine(stringOf(c.uri), maxURI)
	text, ok := rawjson.String(c.text)
	if !ok {
		r.addBinary(label, c, block, block)
		return
	}
	r.texts = append(r.texts, textValue{c.text, text})
	// Only a model needs the label: the block has the same in its members.
	r.paragraphs = append(r.paragraphs, "["+label+inBrackets(stringOf(c.mimeType))+"]")
	r.add(sourceBlock{raw: block, text: text})
}

// addContents adds one item of a resource read.
func (r *rendering) addContents(item []byte) {
	c := readContent(item)
	if text, ok := rawjson.String(c.text); ok {
		r.add(sourceBlock{text: text})
		return
	}
	var block []byte
	if r.Blocks {
		block = fmt.Appendf(nil, `{"type":"resource","resource":%s}`, item)
	}
	r.addBinary("Resource "+oneLine(stringOf(c.uri), maxURI), c, item, block)
}

// decodingLarge spares the results that wait for the scaler a second copy of their image.
var decodingLarge sync.Mutex

// addBinary shows an image and saves anything else. An MCP client is given
// forward for what is not an image, or the note if that is nil.
func (r *rendering) addBinary(label string, c content, raw, forward []byte) {
	if len(c.data) > 2*picture.MaxBytes {
		decodingLarge.Lock()
		defer decodingLarge.Unlock()
	}
	data, ok := r.decodeBase64(c.data)
	if !ok {
		r.addUnreadable(raw)
		return
	}
	if !r.admit(raw) {
		return
	}
	if len(r.binaries) < maxRepeated {
		r.binaries = append(r.binaries, c.data)
	}
	mimeType := stringOf(c.mimeType)
	label += inBrackets(mimeType)
	if !r.Script && (stringOf(c.kind) == "image" || strings.HasPrefix(mimeType, "image/")) {
		err := r.addImage(label, data, c, raw)
		if err == nil {
			return
		}
		label += " is not shown: " + err.Error()
		if !errors.Is(err, picture.ErrUnknownFormat) {
			forward = nil // a client would show it after all
		}
	}
	text := fmt.Sprintf("[%s. %d bytes. %s]", label, len(data), r.save(Extension(mimeType), data))
	r.add(sourceBlock{raw: forward, text: text, media: forward != nil})
}

func (r *rendering) addImage(label string, data []byte, c content, raw []byte) error {
	p, err := r.fitter.Fit(data)
	if err != nil {
		return err
	}
	prefix := "data:" + p.MIMEType + ";base64,"
	buffer := base64.StdEncoding.AppendEncode([]byte(prefix), p.Data)
	url := unsafe.String(unsafe.SliceData(buffer), len(buffer)) // spares a copy of up to 5 MB
	encoded := url[len(prefix):]
	r.out.Images = append(r.out.Images, url)
	if r.Blocks {
		unchanged := stringOf(c.kind) == "image" && stringOf(c.mimeType) == p.MIMEType && stringOf(c.data) == encoded
		if !unchanged || !isSoundBlock(raw) {
			raw = fmt.Appendf(nil, `{"type":"image","mimeType":%q,"data":"%s"}`, p.MIMEType, encoded)
		}
		r.add(sourceBlock{raw: raw, media: true})
	}
	if p.Size != p.Original {
		// A model that points at things in a screenshot needs both sizes.
		r.note("%s is shown at %dx%d pixels; the original has %dx%d. %s",
			label, p.Size.X, p.Size.Y, p.Original.X, p.Original.Y, r.save(Extension(stringOf(c.mimeType)), data))
	} else if p.FirstFrame {
		r.note("%s is shown as a still image. %s", label, r.save("gif", data))
	}
	return nil
}

// addUnreadable quotes a short block and saves a long one, which may hold base64.
func (r *rendering) addUnreadable(block []byte) {
	switch {
	case !r.admit(block):
	case len(block) <= maxLabel:
		r.note("Unknown or malformed content: %s", oneLine(string(block), maxLabel))
	default:
		kind := inBrackets(rawjson.Text(block, "type"))
		r.note("Unknown or malformed content%s. %s", kind, r.save("json", block))
	}
}

// admit reports whether there is room for one more attachment, and sets the
// block aside if there is not.
func (r *rendering) admit(block []byte) bool {
	r.attachments++
	switch {
	case r.attachments <= maxAttachments:
		return true
	case len(block) < minBlock:
		r.dropped++
	default:
		r.surplus = append(r.surplus, block)
	}
	return false
}

const savedAs = "Saved as "

// save returns a sentence that says where the content went.
func (r *rendering) save(ext string, content []byte) string {
	path, err := r.saver.Save(ext, content)
	if err != nil {
		return "Saving failed: " + err.Error()
	}
	r.out.Files = append(r.out.Files, path)
	return savedAs + path
}

// decodeBase64 also takes a data URL, as Roo does. The next call overwrites its result.
func (r *rendering) decodeBase64(literal []byte) ([]byte, bool) {
	text, ok := rawjson.String(literal)
	if !ok {
		return nil, false
	}
	if strings.HasPrefix(text, "data:") {
		_, text, ok = strings.Cut(text, ";base64,")
		if !ok {
			return nil, false
		}
	}
	var err error
	r.decoded, err = base64.RawStdEncoding.AppendDecode(r.decoded[:0], readOnlyBytes(strings.TrimRight(text, "=\r\n")))
	return r.decoded, err == nil
}

// extensions is a closed list, so that a server cannot name a file that runs
// when it is opened.
var extensions = map[string]string{
	"image/png":        "png",
	"image/jpeg":       "jpg",
	"image/gif":        "gif",
	"image/webp":       "webp",
	"image/bmp":        "bmp",
	"image/tiff":       "tiff",
	"image/svg+xml":    "svg",
	"audio/wav":        "wav",
	"audio/x-wav":      "wav",
	"audio/mpeg":       "mp3",
	"audio/mp4":        "m4a",
	"audio/ogg":        "ogg",
	"audio/flac":       "flac",
	"video/mp4":        "mp4",
	"video/webm":       "webm",
	"application/pdf":  "pdf",
	"application/json": "json",
	"application/zip":  "zip",
	"application/gzip": "gz",
	"text/plain":       "txt",
	"text/markdown":    "md",
	"text/csv":         "csv",
}

// Extension is the ending for a file of a MIME type.
func Extension(mimeType string) string {
	mimeType, _, _ = strings.Cut(mimeType, ";")
	if ext, ok := extensions[strings.ToLower(mimeType)]; ok {
		return ext
	}
	return "bin"
}
