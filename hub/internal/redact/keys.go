// Package redact finds keys, tokens and passwords, and masks them in text.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// This file finds credentials within the words of a launch. It is stricter than
// mayBeSecret, which judges a whole variable: a command must stay readable.

const keyChars = `[^\s"'&;,|<>()\\` + "`" + `]+`

var (
	keyName = regexp.MustCompile(`(?i)(?:key|token|secret|pass(?:word|wd|phrase)?|auth(?:orization)?|cred(?:ential)?s?|cookie|signature|bearer)$|(?:^|[_.-])(?:pat|pw|pwd|sig)$`)
	// Under these names a plain word is a choice: --sort-key name, --auth oauth.
	vagueName = regexp.MustCompile(`(?i)(?:^-*|(?:sort|primary|partition|cache|project)[_-]?)key$|auth$`)
	notAKey   = regexp.MustCompile(`^(?:-|\$(?:[A-Z_{(]|$)|(?:~|\.{0,2}|[A-Za-z]:)[/\\][^+=]*$|@[\w.-]+/|\w+://|[\w.-]+\.(?:json|pem|txt|ya?ml|[cm]?js|py|sh)$)`)
	variable  = regexp.MustCompile(`\$\{[^{}]*\}`)
	letters   = regexp.MustCompile(`^[a-z]{1,12}$`)

	// In each of these, the first group is a name and the second its value.
	namedValues = []*regexp.Regexp{
		regexp.MustCompile(`^(--?[\w.-]+)=([^\n;&|$]+)$`),
		regexp.MustCompile(`([\w.-]+)"?\s*[:=]\s*"(?i:(?:bearer|basic|token) +)?((?:[^"\\]|\\.)+)"`),
		regexp.MustCompile(`([\w.-]+)(?:=|: ?)["']?(?i:(?:bearer|basic|token) +)?(` + keyChars + `)`),
		regexp.MustCompile(`(?:^|\s)(--[\w.-]+) +["']?(` + keyChars + `)`),
		regexp.MustCompile(`(?i)\b(bearer) +(` + keyChars + `)`),
	}
	urlLogin  = regexp.MustCompile(`://([^\s/:@]*)(?::([^\s/]+))?@`)
	token     = regexp.MustCompile(`[\w-]{16,}(?:\.[\w-]{10,})*=*`)
	issuedKey = regexp.MustCompile(`^(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ|hf_|ntn_|sbp_|figd_|lin_api_|tvly-)`)
	uuid      = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	longRun   = regexp.MustCompile(`[[:alnum:]]{20,}`)
)

// NamesKey reports whether a variable, header or option of this name holds a credential.
func NamesKey(name string) bool { return keyName.MatchString(name) && name != "PWD" }

func isKey(name, value string) bool {
	return NamesKey(name) && value != "" && !switchWord.MatchString(value) && !notAKey.MatchString(value) &&
		(!vagueName.MatchString(name) || !letters.MatchString(value))
}

func looksRandom(text string) bool {
	mixed := func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	}
	return issuedKey.MatchString(text) && mixed(text) || slices.ContainsFunc(longRun.FindAllString(text, -1), mixed)
}

// A keySpan is where a credential stands in a value.
type keySpan struct {
	name       string
	start, end int
}

// keysIn finds the credentials in a value, given the name that it goes by.
func keysIn(name, value string) (spans []keySpan) {
	variables := variable.FindAllStringIndex(value, -1)
	add := func(name string, start, end int) {
		if !slices.ContainsFunc(variables, func(v []int) bool { return start < v[1] && v[0] < end }) {
			spans = append(spans, keySpan{name, start, end})
		}
	}
	if start := len(authScheme.FindString(value)); isKey(name, value[start:]) {
		add(name, start, len(value))
	}
	for _, pattern := range namedValues {
		for offset := 0; ; {
			m := pattern.FindStringSubmatchIndex(value[offset:])
			if m == nil {
				break
			}
			// The value of one name may hold another: --env=TOKEN=….
			name, start, end := value[offset+m[2]:offset+m[3]], offset+m[4], offset+m[5]
			if offset = end; isKey(name, value[start:end]) {
				add(name, start, end)
			} else if end-start < 2048 {
				offset = start
			}
		}
	}
	for _, m := range urlLogin.FindAllStringSubmatchIndex(value, -1) {
		if m[4] >= 0 {
			add("password", m[4], m[5])
		}
	}
	inAddress := strings.Contains(value, "://")
	for _, m := range token.FindAllStringIndex(value, -1) {
		text, before, after := value[m[0]:m[1]], value[:m[0]], value[m[1]:]
		// A host, a folder or a digest may look random too, and says what is run.
		standsAlone := before == "" && after == "" || issuedKey.MatchString(text) && !strings.HasSuffix(before, "/") ||
			inAddress && !strings.HasPrefix(after, ".") && (strings.HasSuffix(before, "/") || strings.HasSuffix(before, "="))
		if standsAlone && (looksRandom(text) || inAddress && uuid.MatchString(text)) {
			add(cmp.Or(name, "key"), m[0], m[1])
		}
	}
	slices.SortStableFunc(spans, func(a, b keySpan) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	end := 0
	return slices.DeleteFunc(spans, func(s keySpan) bool {
		overlaps := s.start < end
		if !overlaps {
			end = s.end
		}
		return overlaps
	})
}

// ReplaceKeys passes each credential in a value through replace.
func ReplaceKeys(name, value string, replace func(name, key string) string) string {
	var text strings.Builder
	done := 0
	for _, span := range keysIn(name, value) {
		text.WriteString(value[done:span.start] + replace(span.name, value[span.start:span.end]))
		done = span.end
	}
	return text.String() + value[done:]
}

// MaskKeys hides the credentials that can be recognised in any text.
func MaskKeys(text string) string {
	return ReplaceKeys("", text, func(_, _ string) string { return Masked })
}
