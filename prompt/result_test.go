package prompt_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"unicode/utf8"

	"roo-mcp-sidecar/prompt"
)

type savedFiles map[string]string

func (s savedFiles) Save(ext string, content []byte) (string, error) {
	path := fmt.Sprintf("/saved/%d.%s", len(s), ext)
	s[path] = string(content)
	return path, nil
}

// fixedSaver keeps nothing.
type fixedSaver struct{ err error }

func (s fixedSaver) Save(string, []byte) (string, error) { return "", s.err }

func jsonText(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

func textContent(text string) string { return `{"type":"text","text":` + jsonText(text) + `}` }

func imageContent(mimeType, data string) string {
	return fmt.Sprintf(`{"type":"image","mimeType":%q,"data":%q}`, mimeType, data)
}

func resultOf(blocks ...string) string { return `{"content":[` + strings.Join(blocks, ",") + `]}` }

func withStructured(result, structured string) string {
	return `{"structuredContent":` + structured + "," + result[1:]
}

func render(raw string, limits prompt.Limits) (prompt.Output, savedFiles) {
	files := savedFiles{}
	return prompt.FormatToolResult([]byte(raw), limits, files), files
}

func blankPNG(t *testing.T, width, height int) string {
	t.Helper()
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(data.Bytes())
}

func mustHold(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000q", part, text)
		}
	}
}

func TestResultText(t *testing.T) {
	for raw, want := range map[string]string{
		resultOf(textContent("a\n\"é\"\\"), textContent(""), textContent("b")): "a\n\"é\"\\\n\nb",

		` { "content" : [ { "text" : "a\ud83d\ude00" , "type" : "text" } ] } `: "a😀",

		resultOf("{\"type\":\"text\",\"text\":\"a\xffb\"}"):                   "a\uFFFDb",
		`{"content":[],"structuredContent":null}`:                             "(No response)",
		`{"content":null,"isError":true}`:                                     "Error:\n(No response)",
		`{"isError":true,"content":[{"type":"text","text":"no"}]}`:            "Error:\nno",
		`{"content":{"type":"text","text":"alone"}}`:                          "alone",
		`{"structuredContent":{"z":9007199254740993,"a":1.10}}`:               `{"z":9007199254740993,"a":1.10}`,
		resultOf(`{"type":"resource_link","uri":"x://a","name":"A\n# B"}`):    "[Link to resource x://a - A # B]",
		resultOf(`{"type":"resource","resource":{"uri":"x://a","text":"T"}}`): "[Resource x://a]\n\nT",
		resultOf(`{"type":"hologram"}`, textContent("b")):                     "[Unknown or malformed content: {\"type\":\"hologram\"}]\n\nb",
		resultOf(`{"type":"text","text":"\q"}`, textContent("b")):             "[Unknown or malformed content: {\"type\":\"text\",\"text\":\"\\q\"}]\n\nb",
		resultOf(`{"type":"text","_meta":NaN,"text":"a"}`):                    "a",
		resultOf(`{"type":"audio","mimeType":"audio/wav","data":"UklGRg=="}`): "[Audio (audio/wav). 4 bytes. Saved as /saved/0.wav]",

		`"done"`: "Error:\n[Unknown or malformed content: \"done\"]",
	} {
		out, _ := render(raw, prompt.Limits{Blocks: true})
		if out.Text != want || out.IsError != strings.HasPrefix(want, "Error:") {
			t.Errorf("%s\n got %q\nwant %q", raw, out.Text, want)
		}
		for _, block := range out.Blocks {
			if !json.Valid(block) {
				t.Errorf("%s gives the block %s", raw, block)
			}
		}
	}
}

func TestStructuredContentIsSaidOnce(t *testing.T) {
	for _, c := range []struct {
		structured string
		texts      []string
		added      bool
	}{
		{`{"a":1,"b":"é"}`, []string{"Here:", "{\n  \"a\": 1,\n  \"b\": \"\\u00e9\"\n}"}, false},
		{`{"a":1,"b":2}`, []string{`{"b":2,"a":1}`}, false},
		{`{"result":"caf\u00e9"}`, []string{"café"}, false},
		{`{"result":5}`, []string{"5"}, false},
		{`{"result":["a",{"n":1}]}`, []string{"a", `{"n": 1}`}, false},
		{`{"result":["a","b"]}`, []string{"a"}, true},
		{`{"n":9007199254740993,"m":0}`, []string{`{"n":9007199254740992,"m":0}`}, true},
		{`{"a":"x y","b":0}`, []string{`{"a":"xy","b":0}`}, true},
		{`{"a":1,"b":2}`, []string{`{"a":1`}, true},
		{`{"a":1,"b":2}`, []string{""}, true},
	} {
		var blocks []string
		for _, text := range c.texts {
			blocks = append(blocks, textContent(text))
		}
		out, _ := render(withStructured(resultOf(blocks...), c.structured), prompt.Limits{Blocks: true})
		if strings.HasSuffix(out.Text, c.structured) != c.added || string(out.Structured) != c.structured ||
			len(out.Blocks) != len(blocks) {
			t.Errorf("%s beside %q gives %q and %s", c.structured, c.texts, out.Text, out.Blocks)
		}
	}
}

func TestBinaryIsNeverPasted(t *testing.T) {
	content := strings.Repeat("\x00\x01", 500)
	data := base64.StdEncoding.EncodeToString([]byte(content))
	out, files := render(withStructured(resultOf(
		`{"type":"resource","resource":{"uri":"x://a.exe","mimeType":"../exe","blob":"`+data+`"}}`,
		`{"type":"video","data":"`+data+`"}`,
		imageContent("image/png", data),
	), `{"file":"`+data+`","pages":3}`), prompt.Limits{})
	mustHold(t, out.Text, "x://a.exe", "/saved/0.bin", "video", "/saved/1.json", "not shown", "/saved/2.png",
		`"pages":3`)
	if strings.Contains(out.Text, data[:40]) || len(out.Images) != 0 || files["/saved/0.bin"] != content {
		t.Errorf("got %q and %d images", out.Text, len(out.Images))
	}
}

func TestLongTextIsCutAndSaved(t *testing.T) {
	const limit = 2000
	fitting := strings.Repeat("😀", limit)
	if out, files := render(resultOf(textContent(fitting)), prompt.Limits{MaxChars: limit}); out.Text != fitting ||
		len(files) > 0 {
		t.Error("a text of exactly the limit was cut")
	}
	for _, texts := range [][]string{{fitting + "a"}, {"a", strings.Repeat("aé漢😀\n", 3000), "z"}, strings.Split(strings.Repeat("é", 700), "")} {
		var blocks []string
		for _, text := range texts {
			blocks = append(blocks, textContent(text))
		}
		out, files := render(resultOf(blocks...), prompt.Limits{MaxChars: limit})
		whole := strings.Join(texts, "\n\n")
		head, rest, _ := strings.Cut(out.Text, "\n\n[…]\n\n")
		tail, notice, _ := strings.Cut(rest, "\n\n[")
		if files[out.OutputFile] != whole || !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) ||
			tail == "" {
			t.Errorf("head, tail or file differ from the text: %q", out.Text)
		}
		if n := utf8.RuneCountInString(out.Text); n > limit || n < limit/2 || !utf8.ValidString(out.Text) {
			t.Errorf("got %d characters: %q", n, out.Text)
		}
		mustHold(t, notice, fmt.Sprint(len(whole), " bytes"), fmt.Sprint("offset ", len(head)), out.OutputFile,
			prompt.ReadOutput)
	}
	out := prompt.FormatToolResult([]byte(resultOf(textContent(strings.Repeat("a", 50_001)))), prompt.Limits{},
		fixedSaver{errors.New("disk full")})
	mustHold(t, out.Text, "aaa", "disk full")
}

func TestImagesReachTheModel(t *testing.T) {
	pixel := blankPNG(t, 1, 1)
	for _, block := range []string{
		imageContent("image/png", pixel),
		imageContent("image/jpeg", strings.TrimRight(pixel, "=")),
		imageContent("", "data:image/png;base64,"+pixel),
		imageContent("image/png", pixel[:20]+"\r\n"+pixel[20:]+"\n"),
		`{"type":"resource","resource":{"uri":"x://a","mimeType":"image/png","blob":"` + pixel + `"}}`,
	} {
		out, _ := render(resultOf(block), prompt.Limits{Blocks: true})
		got := jsonText([]any{out.Text, out.Images, out.Blocks})
		if want := `["[1 image(s) received]",["data:image/png;base64,` + pixel + `"],[` + imageContent(
			"image/png",
			pixel,
		) + `]]`; got != want {
			t.Errorf("%s gives %s", block, got)
		}
	}
	out, _ := render(resultOf(imageContent("image/png", blankPNG(t, 4000, 10))), prompt.Limits{})
	mustHold(t, out.Text, "2000x5", "4000x10", "/saved/0.png")
}

func TestImagesOfOneResultFitARequest(t *testing.T) {
	var data bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(
		&data,
		image.NewGray(image.Rect(0, 0, 2000, 1500)),
	); err != nil {
		t.Fatal(err)
	}
	heavy := base64.StdEncoding.EncodeToString(data.Bytes())
	embedded := `{"type":"resource","resource":{"uri":"x://a","mimeType":"image/png","blob":"` + heavy + `"}}`
	out, files := render(
		resultOf(strings.Repeat(imageContent("image/png", heavy)+",", 5)+embedded,
			imageContent("image/png", blankPNG(t, 1, 1))),
		prompt.Limits{Blocks: true},
	)
	size := 0
	for _, block := range out.Blocks {
		size += len(block)
	}
	if len(out.Images) != 5 || size > 18e6 || len(files) != 2 || files["/saved/1.png"] != data.String() {
		t.Errorf("got %d images, %d bytes of blocks and %d files", len(out.Images), size, len(files))
	}
	mustHold(t, out.Text, "18 MB", "/saved/0.png", "/saved/1.png")
}

func TestNoLoneSurrogateReachesAProvider(t *testing.T) {
	const written, sent = `"a\uD83D \ude00 \ud83d\ude00 \\ud800` + "\xff" + `"`, `"a\ufffd \ufffd \ud83d\ude00 \\ud800` + "\uFFFD" + `"`
	out, _ := render(withStructured(resultOf(`{"type":"text","text":`+written+`}`), `{"a":`+written+`}`),
		prompt.Limits{Blocks: true})
	mustHold(t, string(out.Blocks[0]), sent)
	mustHold(t, string(out.Structured), sent)
	spec := prompt.NewSpec("", []byte(`{"properties":{"p":{"type":"string","enum":[`+written+`]}}}`))
	for format := range providerRules {
		definition, _ := spec.Definition("t", format)
		mustHold(t, string(definition), sent)
	}
}

func TestBlocksStayBlocks(t *testing.T) {
	media := []string{
		imageContent("image/png", blankPNG(t, 1, 1)),
		`{"type":"audio","mimeType":"audio/wav","data":"UklGRg=="}`,
	}
	raw := resultOf(
		`{"type":"text","text":"a","annotations":{"priority":1.0,"lastModified":"2025-01-12T15:00:58.5+01:00"}}`,
		media[0], media[1], `{"type":"resource_link","uri":"x://a","name":"a"}`)
	if out, _ := render(raw, prompt.Limits{Blocks: true}); `{"content":`+jsonText(out.Blocks)+`}` != raw {
		t.Errorf("got %s", out.Blocks)
	}
	long := `{"rows":"` + strings.Repeat("r", 3000) + `"}`
	out, files := render(withStructured(raw, long), prompt.Limits{MaxChars: 2000, Blocks: true})
	if jsonText(out.Blocks) != "["+textContent(out.Text)+","+strings.Join(media, ",")+"]" || out.Structured != nil {
		t.Errorf("got %s and %s", out.Blocks, out.Structured)
	}
	mustHold(t, files[out.OutputFile], long, "x://a")
}

func TestFloodsAreBounded(t *testing.T) {
	picture := imageContent("image/png", blankPNG(t, 1, 1))
	deep := strings.Repeat("[", 300_000) + strings.Repeat("]", 300_000)
	raw := resultOf(deep, strings.Repeat(picture+",", 150)+strings.Repeat("7,", 10_000)+textContent("the end"))
	out, files := render(raw, prompt.Limits{Blocks: true})
	if len(out.Images) != 20 || len(files) > 101 || len(out.Blocks) > 110 {
		t.Errorf("got %d images, %d files and %d blocks", len(out.Images), len(files), len(out.Blocks))
	}
	mustHold(t, out.Text, "the end", "51 more blocks", "10000 more unreadable")
}

func TestResourceContents(t *testing.T) {
	files := savedFiles{}
	const pdf = `{"uri":"x://c","mimeType":"application/pdf","blob":"JVBERg=="}`
	raw := `{"contents":[{"uri":"x://a","text":"A"},{"uri":"x://b","mimeType":"image/png","blob":"` + blankPNG(t, 1,
		1) + `"},` + pdf + `]}`
	out := prompt.FormatResource([]byte(raw), prompt.Limits{Blocks: true}, files)
	if out.Text != "A\n\n[Resource x://c (application/pdf). 4 bytes. Saved as /saved/0.pdf]" || len(out.Images) != 1 ||
		files["/saved/0.pdf"] != "%PDF" {
		t.Errorf("got %q, %d images and %q", out.Text, len(out.Images), files)
	}
	mustHold(t, jsonText(out.Blocks), textContent("A"), `"type":"image"`, `{"type":"resource","resource":`+pdf)
	if out := prompt.FormatResource([]byte(`{"contents":[]}`), prompt.Limits{}, files); out.Text != "(Empty response)" {
		t.Errorf("got %q", out.Text)
	}
}

func FuzzFormatToolResult(f *testing.F) {
	raw := withStructured(
		resultOf(textContent(`{"a":"\\"}`), imageContent("image/png", "AAAA"),
			`{"type":"resource","resource":{"text":"é"}}`),
		`{"a":["\\"]}`,
	)
	for end := 0; end <= len(raw); end += 7 {
		f.Add(raw[:end])
	}
	f.Add(resultOf("{\"type\":\"text\",\"text\":\"\xff\"}"))
	f.Fuzz(func(t *testing.T, raw string) {
		out, _ := render(raw, prompt.Limits{MaxChars: 600, Blocks: true})
		if out.Text == "" || !utf8.ValidString(out.Text) || utf8.RuneCountInString(out.Text) > 600+len("Error:\n") {
			t.Errorf("got %q", out.Text)
		}
		if _, err := json.Marshal(append(out.Blocks, out.Structured)); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkFormatToolResult(b *testing.B) {
	const source = "\tif (name === \"café\") { return render(name, options); } // a line of source\n"
	text := func(unit string, size int) string { return strings.Repeat(unit, size/len(unit)) }
	for _, c := range []struct{ name, raw string }{
		{"tiny", resultOf(textContent("Echo: hello"))},
		{"plain-1MB", resultOf(textContent(text("x", 1e6)))},
		{"plain-9MB", resultOf(textContent(text("x", 9e6)))},
		{"source-1MB", resultOf(textContent(text(source, 1e6)))},
		{"source-9MB", resultOf(textContent(text(source, 9e6)))},
		{"chinese-9MB", resultOf(textContent(text("天气很好", 9e6)))},
		{"structured-9MB", withStructured(resultOf(textContent(text(source, 9e6))), `{"content":`+jsonText(text(source, 9e6))+`}`)},
	} {
		raw := []byte(c.raw)
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			b.ReportAllocs()
			for b.Loop() {
				prompt.FormatToolResult(raw, prompt.Limits{}, fixedSaver{})
			}
		})
	}
}

func TestASloppyBlockBecomesText(t *testing.T) {
	for block, says := range map[string]string{
		`{"type":"text","text":"words","annotations":null}`:            "words",
		`{"type":"text","text":"words","annotations":{"priority":5}}`:  "words",
		`{"type":"text","text":"w","annotations":{"lastModified":""}}`: "w",
		`{"type":"resource_link","uri":"x://nameless"}`:                "x://nameless",
		`{"type":"resource","resource":{"text":"without an address"}}`: "without an address",
		`{"type":"audio","data":"UklGRg=="}`:                           "4 bytes",
	} {
		out, _ := render(resultOf(block), prompt.Limits{Blocks: true})
		var members map[string]string
		if err := json.Unmarshal(out.Blocks[0], &members); err != nil || len(members) != 2 ||
			!strings.Contains(members["text"], says) {
			t.Errorf("%s gives %s", block, out.Blocks)
		}
	}
}
