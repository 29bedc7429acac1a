package redact

import (
	"regexp"
	"slices"
	"strings"
)

// This file judges one name or one value. Names are matched in the form that [words] gives them.

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	wordGap   = regexp.MustCompile(`[^a-z]+`)

	keyName = regexp.MustCompile(`passw|passphrase|credential|apikey|secret|` +
		`(key|token|pass|auth|cookie|signature|bearer)s?_|_(authorization|creds?|pat|pin|pwd?|sig|session|private)_`)
	// These names say something about a key, or about another thing: TOKEN_FILE, --max-tokens, PAGE_ID.
	factName = regexp.MustCompile(`^_(no|max|min|num|enable|disable|skip)_|_bypass_|_(` +
		`file|path|dir|url|uri|endpoint|host|port|region|ids?|name|user|username|email|project|bucket|model|` +
		`type|method|mode|provider|header|var|scopes?|limit|ttl|timeout|count|length|` +
		`sha|commit|hash|digest|version|revision)_$`)
	// Under any other key name a plain word is a choice: --sort-key name, --auth oauth.
	strongName = regexp.MustCompile(`pass|secret|_pwd?_|(token|credentials?|cookie|bearer|authorization)_$|` +
		`(api|access|license|private)_?key_`)

	switchWord = regexp.MustCompile(`(?i)^(true|false|none|null|enabled|disabled)$`)
	plainWord  = regexp.MustCompile(`^(?:[a-z]{1,12}|\d{1,3})$`)
	// Base64 can begin with a slash too, but hardly with a word between two of them.
	filePath = regexp.MustCompile(`^(?:(?:~|\.{1,2}|[A-Za-z]:|\\)[/\\]|/[A-Z]?[a-z_.-]*\d?(?:/|$))`)
	// It has no user, query or long segment.
	plainURL      = regexp.MustCompile(`^[a-z]+://[\w.:\[\]-]+(?:/[\w.-]{0,15})*$`)
	shellVariable = regexp.MustCompile(`^\$(?:[A-Z_][A-Z0-9_]*$|[({]|$)`)
	wordOrTwo     = regexp.MustCompile(`^[A-Za-z]{1,12}(?:[ /._,-][A-Za-z]{1,12})?$`)
	identifier    = regexp.MustCompile(`^[\w.@:-]+$`)

	issuedKey = regexp.MustCompile(
		`^(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ|hf_|ntn_|sbp_|figd_|lin_api_|tvly-)`)
	alphanumerics = regexp.MustCompile(`[[:alnum:]]+`)
)

const (
	minOpaqueLength = 8
	minRandomLength = 20
)

// words turns "--apiKey2" and "API_KEY" into "_api_key_".
func words(name string) string {
	return wordGap.ReplaceAllString("_"+strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))+"_", "_")
}

// NamesKey reports whether a variable, header or option of this name holds a key.
func NamesKey(name string) bool {
	return name != "PWD" && keyName.MatchString(words(name)) && !NamesFact(name)
}

// NamesFact reports whether a name says that its value is no key, but an identifier, a place or a choice.
func NamesFact(name string) bool { return factName.MatchString(words(name)) }

// isKey reports whether a value is a key because of its name.
func isKey(name, value string) bool {
	return NamesKey(name) && !isHarmless(value) &&
		(strongName.MatchString(words(name)) || !plainWord.MatchString(value))
}

// isHarmless holds for values that are no key under any name.
func isHarmless(value string) bool {
	return value == "" || switchWord.MatchString(value) || filePath.MatchString(value) || plainURL.MatchString(value) ||
		shellVariable.MatchString(value)
}

// mightBeKey holds for every value of a variable or header that is not plainly something else.
func mightBeKey(name, value string) bool {
	switch {
	case isHarmless(value):
		return false
	case NamesKey(name):
		return true
	case NamesFact(name) && identifier.MatchString(value):
		return hasMixedRun(value, minOpaqueLength)
	}
	return len(value) >= minOpaqueLength && !wordOrTwo.MatchString(value)
}

func looksRandom(text string) bool { return isIssued(text) || hasMixedRun(text, minRandomLength) }

func isIssued(text string) bool { return issuedKey.MatchString(text) && isMixed(text) }

func hasMixedRun(text string, length int) bool {
	return slices.ContainsFunc(alphanumerics.FindAllString(text, -1), func(run string) bool {
		return len(run) >= length && isMixed(run)
	})
}

// isMixed reports whether text has digits and something else.
func isMixed(text string) bool {
	return strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789") != ""
}
