// Package redact finds keys, tokens and passwords, and masks them in text.
//
// There is one detector. What it finds is masked in the view and in logs, and is kept out of a project's file.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Key is a part of a text that is a credential, or might be one.
type Key struct {
	Name       string // what the text calls it
	Start, End int
	Sure       bool // its name or its form says that it is a credential
}

var (
	variable   = regexp.MustCompile(`\$\{(?:env:[\w()]+:-([^{}]*)|[^{}]*)\}`)
	authScheme = regexp.MustCompile(`(?i)^(?:bearer|basic|token|api-?key) +`)

	// A name, and what stands between it and its value.
	lead        = regexp.MustCompile(`([\w.-]+)(\\?["']?[ \t]*[:=][ \t]*|["'],\s*|["']? +)`)
	quotedValue = regexp.MustCompile(`^(?:\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|\{([^{}"\n]*)\})`)
	wordEnd     = regexp.MustCompile(`[;,|)}\]\\]*(?:[\s"'` + "`" + `]|$)|&&|\|\|`)
	nextPair    = regexp.MustCompile(`[&;,] ?[A-Za-z_][\w .-]*=|;$`)
	pairEnd     = regexp.MustCompile(wordEnd.String() + "|" + nextPair.String())
	assignment  = regexp.MustCompile(`^(?:--?[\w-]+=)?([\w.-]+)(?:=|: )`)

	flagWord   = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	headerFlag = regexp.MustCompile(`^(?:-H|--(?:\w+-)?headers?)$`)
	// A switch can be followed by another option, a package or a script.
	operand = regexp.MustCompile(
		`^(?:--?[A-Za-z][a-z-]*(?:=|$)|@[\w.-]+/|[\w.-]+\.(?:json|pem|txt|ya?ml|[cm]?js|py|sh)$)`)

	// The first group of each is a password.
	logins = []*regexp.Regexp{
		regexp.MustCompile(`://[^\s/:@\[]*:([^\s/]+|[^\s\d/][^\s@]*)@`),
		regexp.MustCompile(
			`(?:^|[\s="'])[\w.-]+:([^\s/]\S*)@(?:\w+\(|/|[A-Za-z][\w.-]*(?::\d+)?(?:[/\s"']|$)|\d+(?:\.\d+){3})`),
		regexp.MustCompile(`(?:oracle:\w+:|(?i:dsn|conn\w*)[= ])[\w$#]+/(\S+)@`),
		regexp.MustCompile(`(?:^|[\s="'])[\w$#]+/(\S+)@(?://|\(|[\w.-]+:\d{2,5}[/:])`),
		regexp.MustCompile(`(?:^|\s)(?:-u|--user)[= ]["']?[\w.@-]+:([^\s"']*[^\s"'\d][^\s"']*)`),
	}
	packageSource = regexp.MustCompile(`^[\s="']?(?:npm|jsr|github|gitlab|mailto|jdbc):`)

	token = regexp.MustCompile(`[\w-]{16,}(?:\.[\w-]{10,})*=*`)
	uuid  = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// InText finds the keys in any text: a command line, an address, a diff.
func InText(text string) []Key {
	f := newFinder(text)
	f.scan("")
	return f.keys
}

// InValue finds the keys in the value of a variable or header. Unless the value is plainly something else, all of it
// might be one.
func InValue(name, value string) []Key {
	f := newFinder(value)
	start := len(authScheme.FindString(value))
	if sure := isKey(name, value[start:]) || start > 0; sure || mightBeKey(name, value[start:]) {
		f.add(name, start, len(value), sure)
	}
	f.scan(name)
	if len(f.variables) > 0 {
		for _, m := range alphanumerics.FindAllStringIndex(value, -1) {
			if hasMixedRun(value[m[0]:m[1]], minOpaqueLength) {
				f.add(name, m[0], m[1], false)
			}
		}
	}
	return f.keys
}

// InArgument finds the keys in args[i]. args begins with the command.
func InArgument(args []string, i int) []Key {
	f, name := newFinder(args[i]), nameOfArgument(args[:i])
	start := len(authScheme.FindString(f.text))
	if isKey(name, f.text[start:]) && !operand.MatchString(f.text) && !strings.EqualFold(f.text, "bearer") {
		f.add(name, start, len(f.text), true)
	}
	// No shell splits an argument, so the value in --password=a&b goes on to its end.
	m := assignment.FindStringSubmatch(f.text)
	if m != nil && name != "-c" && !strings.HasPrefix(f.text[len(m[0]):], "=") {
		start, end := len(m[0])+len(authScheme.FindString(f.text[len(m[0]):])), len(f.text)
		if next := nextPair.FindStringIndex(f.text[start:]); next != nil && !flagWord.MatchString(m[1]) {
			end = start + next[0]
		}
		if isKey(m[1], f.text[start:end]) {
			f.add(m[1], start, end, true)
		}
	}
	f.scan(name)
	return f.keys
}

// nameOfArgument returns the name that the words before an argument give it, if any.
func nameOfArgument(before []string) string {
	if len(before) < 2 {
		return ""
	}
	option, last := before[len(before)-2], before[len(before)-1]
	// "-e NAME VALUE" sets a variable, except that a container's "-e NAME" is followed by its image.
	setsVariable := (option == "-e" || option == "--env") && !slices.Contains(before, "run")
	takesPair := (setsVariable || headerFlag.MatchString(option)) &&
		flagWord.MatchString("-"+strings.TrimSuffix(last, ":"))
	if takesPair || flagWord.MatchString(last) || strings.EqualFold(last, "bearer") {
		return strings.TrimSuffix(last, ":")
	}
	return ""
}

type finder struct {
	text      string
	variables [][]int
	keys      []Key
}

func newFinder(text string) *finder {
	return &finder{text: text, variables: variable.FindAllStringSubmatchIndex(text, -1)}
}

// add leaves out a variable, which only says where a key is. Its default value can be one.
func (f *finder) add(name string, start, end int, sure bool) {
	first, _ := slices.BinarySearchFunc(f.variables, start+1, func(v []int, at int) int { return v[1] - at })
	if first == len(f.variables) || end <= f.variables[first][0] {
		f.keys = append(f.keys, Key{cmp.Or(name, "key"), start, end, sure})
	}
	for _, v := range f.variables[first:] {
		if end <= v[0] {
			break
		}
		if v[2] >= 0 && mightBeKey(name, f.text[v[2]:v[3]]) {
			f.keys = append(f.keys, Key{name, v[2], v[3], sure})
		}
	}
}

// scan finds keys inside the text, which goes by name.
func (f *finder) scan(name string) {
	f.scanNamedValues()
	f.scanLogins(name)
	f.scanTokens(name)
	for _, v := range f.variables {
		if v[2] >= 0 {
			own := f.text[v[0]+len("${env:") : v[2]-len(":-")]
			if NamesKey(name) {
				own = name
			}
			f.add(own, v[0], v[1], false)
		}
	}
}

func (f *finder) scanNamedValues() {
	done, previous := 0, ""
	for _, m := range lead.FindAllStringSubmatchIndex(f.text, -1) {
		name, gap, rest := f.text[m[2]:m[3]], f.text[m[4]:m[5]], f.text[m[1]:]
		assigned, afterHeaderFlag := strings.ContainsAny(gap, ":="), headerFlag.MatchString(previous)
		previous = name
		switch {
		case m[0] < done, strings.HasPrefix(rest, "="): // the second is a version, as in mcp-auth==1.2
			continue
		case gap == ":" && m[0] > 0 && strings.ContainsRune("/@{", rune(f.text[m[0]-1])): // a host, image or variable
			continue
		case !assigned && !flagWord.MatchString(name) && !afterHeaderFlag && !strings.EqualFold(name, "bearer"):
			continue
		case !NamesKey(name):
			continue
		}
		start, end := valueIn(rest, !assigned || flagWord.MatchString(name))
		if value := rest[start:end]; assigned || !operand.MatchString(value) {
			done = m[1] + end
			if isKey(name, value) {
				f.add(name, m[1]+start, done, true)
			}
		}
	}
}

// valueIn finds the value with which text begins. An option's value is a whole word. Another can be one of several, as in
// a query or a connection string.
func valueIn(text string, ofOption bool) (start, end int) {
	if m := quotedValue.FindStringSubmatchIndex(text); m != nil {
		group := 2 + slices.IndexFunc(m[2:], func(at int) bool { return at >= 0 })
		return m[group] + len(authScheme.FindString(text[m[group]:m[group+1]])), m[group+1]
	}
	start = len(text) - len(strings.TrimLeft(text, `"'`))
	start += len(authScheme.FindString(text[start:]))
	if ofOption {
		return start, start + wordEnd.FindStringIndex(text[start:])[0]
	}
	return start, start + pairEnd.FindStringIndex(text[start:])[0]
}

func (f *finder) scanLogins(name string) {
	// An option's name can be what shows that a login follows.
	prefix := name + " "
	for _, login := range logins {
		for _, m := range login.FindAllStringSubmatchIndex(prefix+f.text, -1) {
			start, end := m[2]-len(prefix), m[3]-len(prefix)
			if start >= 0 && !packageSource.MatchString(f.text[max(0, m[0]-len(prefix)):]) &&
				!shellVariable.MatchString(f.text[start:end]) {
				f.add("password", start, end, true)
			}
		}
	}
}

func (f *finder) scanTokens(name string) {
	inAddress := strings.Contains(f.text, "://")
	for _, m := range token.FindAllStringIndex(f.text, -1) {
		text, before, after := f.text[m[0]:m[1]], f.text[:m[0]], f.text[m[1]:]
		// A host, a folder or a digest may look random too, and says what is run.
		inPath := strings.HasSuffix(before, "/")
		addressPart := inAddress && !strings.HasPrefix(after, ".") && (inPath || strings.HasSuffix(before, "="))
		switch {
		case isIssued(text) && !inPath, addressPart && (looksRandom(text) || uuid.MatchString(text)):
			f.add(name, m[0], m[1], true)
		case text == f.text && looksRandom(text):
			f.add(name, m[0], m[1], !NamesFact(name))
		}
	}
}

// Replace passes each of the keys in text through replace. Keys that overlap are passed as one.
func Replace(text string, keys []Key, replace func(name, key string) string) string {
	slices.SortStableFunc(keys, func(a, b Key) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var replaced strings.Builder
	done := 0
	for i := 0; i < len(keys); {
		key := keys[i]
		for i++; i < len(keys) && keys[i].Start < key.End; i++ {
			key.End = max(key.End, keys[i].End)
		}
		replaced.WriteString(text[done:key.Start] + replace(key.Name, text[key.Start:key.End]))
		done = key.End
	}
	return replaced.String() + text[done:]
}

// MaskKeys hides the keys that can be recognised in any text.
func MaskKeys(text string) string {
	return Replace(text, InText(text), func(_, _ string) string { return Masked })
}
