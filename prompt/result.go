package prompt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/picture"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	defaultMaxChars = 50_000
	// maxAttachments bounds the blocks of one result that are neither text nor
	// links, since each may take a file.
	maxAttachments = 100
)

// Saver keeps what a model cannot be given whole.
type Saver interface {
	// Save writes content, which it must not change or keep, to a new file with
	// that extension, and returns its path.
	Save(ext string, content []byte) (path string, err error)
}

// Limits shape an [Output].
type Limits struct {
	MaxChars int  // 0 means 50,000
	Blocks   bool // also fill in Blocks and Structured
	// Script makes an Output for a program: Text is uncut and has no words of
	// ours for an error or for nothing, Structured is filled in, and images are saved.
	Script bool
}

// Output is a result as a model gets it. It may share memory with the raw result.
type Output struct {
	Text       string
	Images     []string // data URLs
	OutputFile string   // holds the whole text, if Text does not
	Files      []string // hold the binary content that was saved
	IsError    bool

	Blocks     []json.RawMessage // MCP content blocks; nil if there is no content
	Structured json.RawMessage   // nil if it is over the limit, and so in OutputFile
}

// FormatToolResult reads the result of tools/call. raw need not be valid JSON.
func FormatToolResult(raw json.RawMessage, limits Limits, saver Saver) Output {
	r := newRendering(raw, limits, saver)
	var structured []byte
	foreign := false
	for key, value := range rawjson.Members(raw) {
		switch key {
		case "content":
			r.addAll(value, r.addContent)
		case "structuredContent":
			structured = value
		case "isError":
			r.out.IsError = string(value) == "true"
		case "_meta", "resultType":
		default:
			foreign = true
		}
	}
	r.addStructured(structured)
	// Such as the toolResult of the protocol's first draft.
	if foreign && len(r.paragraphs)+len(r.out.Images) == 0 {
		r.add(sourceBlock{text: strings.ToValidUTF8(string(raw), "\uFFFD")})
	}
	return r.finish("(No response)")
}

// FormatText cuts and saves a text of our own as a server's would be.
func FormatText(text string, limits Limits, saver Saver) Output {
	r := newRendering([]byte("{}"), limits, saver)
	r.add(sourceBlock{text: text})
	return r.finish("(No response)")
}

// FormatResource reads the result of resources/read. raw need not be valid JSON.
func FormatResource(raw json.RawMessage, limits Limits, saver Saver) Output {
	r := newRendering(raw, limits, saver)
	r.addAll(rawjson.Member(raw, "contents"), r.addContents)
	return r.finish("(Empty response)")
}

// A rendering is a result on its way to becoming an Output.
type rendering struct {
	Limits
	saver Saver
	out   Output

	paragraphs []string
	// source holds the blocks that become Output.Blocks.
	source []sourceBlock

	texts    []textValue // of the text blocks
	binaries [][]byte    // the base64 literals of the first attachments

	fitter      picture.Fitter
	decoded     []byte // the attachment at hand
	attachments int
	surplus     [][]byte // the blocks past maxAttachments
	dropped     int      // blocks too short to hold anything
}

type sourceBlock struct {
	// raw is nil if the block is to be made from text.
	raw  []byte
	text string
	// media blocks stay when the text is cut.
	media bool
}

type textValue struct {
	literal []byte
	text    string
}

func newRendering(raw []byte, limits Limits, saver Saver) *rendering {
	if limits.MaxChars <= 0 {
		limits.MaxChars = defaultMaxChars
	}
	r := &rendering{Limits: limits, saver: saver}
	if !opens(raw, '{') {
		r.out.IsError = true
		r.addUnreadable(raw)
	}
	return r
}

// addAll also takes a lone block in place of a list.
func (r *rendering) addAll(list []byte, add func([]byte)) {
	if opens(list, '[') {
		for item := range rawjson.Items(list) {
			add(item)
		}
	} else if list != nil && string(list) != "null" {
		add(list)
	}
}

// add appends a paragraph, and the block that says the same to an MCP client.
func (r *rendering) add(b sourceBlock) {
	if b.text != "" {
		r.paragraphs = append(r.paragraphs, b.text)
	}
	if r.Blocks {
		r.source = append(r.source, b)
	}
}

func (r *rendering) note(format string, args ...any) {
	r.add(sourceBlock{text: "[" + fmt.Sprintf(format, args...) + "]"})
}

func (r *rendering) finish(whenEmpty string) Output {
	if len(r.surplus) > 0 {
		lines := append(bytes.Join(r.surplus, []byte("\n")), '\n')
		r.note("%d more blocks, one a line. %s", len(r.surplus), r.save("jsonl", lines))
	}
	if r.dropped > 0 {
		r.note("%d more unreadable blocks.", r.dropped)
	}
	r.out.Text = strings.Join(r.paragraphs, paragraphBreak) // this does not copy an only paragraph
	if r.Script {
		return r.out
	}
	cut := exceeds(r.out.Text, r.MaxChars)
	if cut {
		r.out.Text, r.out.OutputFile = cutAndSave(r.out.Text, r.MaxChars, r.saver)
	}
	if r.Blocks {
		r.out.Blocks = r.blocks(cut)
	}
	if r.out.Text == "" && len(r.out.Images) > 0 {
		r.out.Text = fmt.Sprintf("[%d image(s) received]", len(r.out.Images))
	}
	r.out.Text = cmp.Or(r.out.Text, whenEmpty)
	if r.out.IsError {
		r.out.Text = "Error:\n" + r.out.Text
	}
	return r.out
}

func (r *rendering) blocks(cut bool) (blocks []json.RawMessage) {
	source := r.source
	if cut {
		media := slices.DeleteFunc(source, func(b sourceBlock) bool { return !b.media })
		source = append([]sourceBlock{{text: r.out.Text}}, media...)
	}
	for _, b := range source {
		if b.raw == nil || !isSoundBlock(b.raw) {
			b.raw = fmt.Appendf(nil, `{"type":"text","text":%s}`, jsontree.NewString(b.text))
		}
		blocks = append(blocks, rawjson.WellFormed(b.raw))
	}
	return blocks
}

func isJSON(data []byte) bool { return jsontree.Check(data) == nil }

func opens(data []byte, opening byte) bool { return (&rawjson.Scanner{Rest: data}).Peek() == opening }

// ForPerson returns the text without what only a model needs, for a view that links
// to the files. It is empty if there are no files, since Text then serves as it is.
func (o Output) ForPerson() string {
	if o.OutputFile == "" && o.Files == nil {
		return ""
	}
	text := o.Text
	if notice := strings.LastIndex(text, paragraphBreak+"["+cutNoticeStart); o.OutputFile != "" && notice >= 0 {
		text = text[:notice]
	}
	for _, path := range o.Files {
		text = strings.ReplaceAll(text, " "+savedAs+path, "")
	}
	return text
}
