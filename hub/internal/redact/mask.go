package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

const (
	Masked = "***"

	// Masking shorter values would garble every message.
	minSecretLength = 4
	minOpaqueLength = 8
)

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|pass|auth|cred|cookie|session|signature|private|(^|_)(pat|pin|pw)($|_)|_pwd`)
	switchWord = regexp.MustCompile(`(?i)^(true|false|none|null|enabled|disabled)$`)
	// A word or two, a path, or a URL with no user, query or long segment.
	ordinary = regexp.MustCompile(`^(?:` +
		`[A-Za-z]{1,12}(?:[ /._,-][A-Za-z]{1,12})?` +
		`|(?:~|\.{0,2}|[A-Za-z]:)[/\\].*` +
		`|[a-z]+://[\w.:\[\]-]+(?:/[\w.-]{0,15})*` +
		`)$`)
	authScheme = regexp.MustCompile(`(?i)^(?:bearer|basic|token|api-?key) +`)
)

// MayBeSecret judges a value by its name or, failing that, by its looks.
func MayBeSecret(name, value string) bool {
	if secretName.MatchString(name) {
		return value != "" && !switchWord.MatchString(value)
	}
	return len(value) >= minOpaqueLength && !ordinary.MatchString(value)
}

// Masker hides known values in text. A nil Masker hides nothing.
type Masker struct {
	forms    []string
	replacer *strings.Replacer
}

// NewMasker also hides each value as programs tend to print it: escaped for
// JSON or a URL, line by line, or just the key within it.
func NewMasker(values []string) *Masker {
	var forms []string
	for _, value := range values {
		for _, part := range partsOf(value) {
			if len(part) >= minSecretLength {
				quoted := jsonc.Compact(part)
				forms = append(forms, part, string(quoted[1:len(quoted)-1]), url.QueryEscape(part), url.PathEscape(part))
			}
		}
	}
	// The longest goes first, or one value that begins another would leave a tail.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	return &Masker{forms, strings.NewReplacer(pairs...)}
}

func partsOf(value string) []string {
	parts := []string{value, authScheme.ReplaceAllString(value, "")}
	for line := range strings.Lines(value) {
		parts = append(parts, strings.TrimSpace(line))
	}
	if address, err := url.Parse(value); err == nil {
		parts = append(parts, LoginOf(address)...)
	}
	// Some servers take their headers or credentials as one JSON object.
	var members map[string]string
	_ = json.Unmarshal([]byte(value), &members) // the texts are read whatever else it holds
	for name, member := range members {
		if MayBeSecret(name, member) {
			parts = append(parts, partsOf(member)...)
		}
	}
	return parts
}

// LoginOf returns a URL's password, bare and as a Basic header carries it.
func LoginOf(address *url.URL) []string {
	password, given := address.User.Password()
	if !given {
		return nil
	}
	return []string{password, base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))}
}

// Mask replaces each value in text with asterisks.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	return m.replacer.Replace(text)
}
