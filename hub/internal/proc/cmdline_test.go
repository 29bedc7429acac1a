package proc

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const cmdPrefix = `cmd.exe /d /e:on /v:off /s /c "`

func TestScriptCommandLine(t *testing.T) {
	for _, c := range []struct{ arg, want string }{
		{`@scope/server`, `@scope/server`},
		{``, `""`},
		{`two words`, `"two words"`},
		{`https://h/?a=1&b=2`, `"https://h/?a=1&b=2"`},
		{`{"a":"b|c"}`, `"{""a"":""b|c""}"`},
		{`C:\my files\`, `"C:\my files\\"`},
		{`a\"b`, `"a\\""b"`},
		{`%PATH%`, `"%%cd:~,%PATH%%cd:~,%"`},
	} {
		got, err := scriptCommandLine(`C:\Program Files\nodejs\npx.cmd`, []string{c.arg})
		want := cmdPrefix + `"C:\Program Files\nodejs\npx.cmd" ` + c.want + `"`
		if err != nil || got != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.arg, got, err, want)
		}
	}
	for _, arg := range []string{"a\nb", strings.Repeat("x", maxCmdLine)} {
		if _, err := scriptCommandLine("x.cmd", []string{arg}); err == nil {
			t.Errorf("%.10q was accepted", arg)
		}
	}
}

func TestAnyArgumentsSurviveCmd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`ab é"\%^&|<>()!,;=` + "\t")
	for range 5000 {
		words := []string{"x.cmd"}
		for range random.IntN(4) {
			word := make([]rune, random.IntN(7))
			for i := range word {
				word[i] = alphabet[random.IntN(len(alphabet))]
			}
			words = append(words, string(word))
		}
		line, err := scriptCommandLine(words[0], words[1:])
		if err != nil {
			t.Fatal(err)
		}
		inner := strings.ReplaceAll(line[len(cmdPrefix):len(line)-1], "%%cd:~,%", "%")
		quoted := false
		for _, r := range inner {
			quoted = quoted != (r == '"')
			if !quoted && strings.ContainsRune("^&|<>()", r) {
				t.Fatalf("cmd.exe would act on %q in %s", r, line)
			}
		}
		if got := splitLikeTheCRuntime(inner); !slices.Equal(got, words) {
			t.Fatalf("%s\n got %q\nwant %q", line, got, words)
		}
	}
}

func splitLikeTheCRuntime(line string) (words []string) {
	var word []byte
	quoted, backslashes := false, 0
	line += " "
	for i := 0; i < len(line); i++ {
		c := line[i]
		if c == '\\' {
			backslashes++
			continue
		}
		escaped := backslashes%2 == 1
		if c == '"' {
			backslashes /= 2
		}
		word, backslashes = append(word, strings.Repeat(`\`, backslashes)...), 0
		switch {
		case c == '"' && escaped:
			word = append(word, c)
		case c == '"' && quoted && line[i+1] == '"':
			word = append(word, c)
			i++
		case c == '"':
			quoted = !quoted
		case (c == ' ' || c == '\t') && !quoted:
			words, word = append(words, string(word)), nil
		default:
			word = append(word, c)
		}
	}
	return words
}
