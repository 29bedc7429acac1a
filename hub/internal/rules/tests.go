package rules

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

var (
	variable = regexp.MustCompile(`\$\{(env:|secret:|workspaceFolder|userHome|pathSeparator|/)[^{}]*\}`)
	// A file may be shared between systems, so each one's form is well formed.
	wholePath = regexp.MustCompile(`^(/|~$|~[/\\]|\$\{|[A-Za-z]:[/\\]|\\\\)`)
)

// check refuses what could be no test, whatever its variables hold.
func (c condition) check() error {
	operand := c.operand.text
	switch c.test {
	case "equals":
		// Worked out now, since calls will read it in parallel.
		c.operand.walk(func(v *value) {
			if v.kind == number {
				v.canonical()
			}
		})
		return nil
	case "matches", "contains", "under", "host":
		if c.operand.kind != text || operand == "" && c.test != "matches" {
			return fmt.Errorf("%q needs text in double quotes", c.test)
		}
	default:
		return fmt.Errorf(`%.60q is unknown: use "equals", "matches", "contains", "under" or "host"`, c.test)
	}
	if c.test == "under" {
		if !wholePath.MatchString(operand) || strings.ContainsAny(operand, "*\x00") {
			return errors.New(`"under" needs a folder's whole path with no "*", such as "${workspaceFolder}/docs"`)
		}
		return nil
	}
	if c.test == "matches" {
		if _, err := regexp.Compile(variable.ReplaceAllString(operand, "x")); err != nil {
			return fmt.Errorf(`"matches" needs a regular expression in RE2's syntax: %.200s`, err.Error())
		}
	}
	_, err := c.compile(func(string) (string, error) { return "x", nil }, 0)
	return err
}

// A test judges one value that is neither absent nor a list of them.
type test func(*value) outcome

// compile expands the operand. A folder's links are followed again after maxAge.
func (c condition) compile(expand func(string) (string, error), maxAge time.Duration) (test, error) {
	if c.operand.kind != text {
		return func(v *value) outcome { return v.equals(c.operand) }, nil
	}
	operand, err := c.expanded(expand)
	if err != nil {
		return nil, err
	}
	var ofText test
	switch c.test {
	case "equals":
		ofText = func(v *value) outcome { return certain(v.text == operand) }
	case "contains":
		operand = fold(operand)
		ofText = func(v *value) outcome {
			return certain(strings.Contains(once(&v.folded, func() string { return fold(v.text) }), operand))
		}
	case "matches":
		ofText, err = matches(operand)
	case "host":
		ofText, err = hasHost(operand)
	case "under":
		ofText, err = under(operand, maxAge)
	}
	return func(v *value) outcome {
		if v.kind != text {
			return unknown
		}
		return ofText(v)
	}, err
}

func (c condition) expanded(expand func(string) (string, error)) (operand string, failure error) {
	operand = c.operand.text
	if rest, atHome := strings.CutPrefix(operand, "~"); atHome && c.test == "under" {
		operand = "${userHome}" + rest
	}
	if c.test == "under" && strings.Contains(variable.ReplaceAllString(operand, ""), "${") {
		return "", errors.New("its folder has an unknown variable: write ${env:NAME} for one of the environment")
	}
	operand = variable.ReplaceAllStringFunc(operand, func(written string) string {
		found, err := expand(written)
		if err == nil && (found == "" || found == written) {
			err = fmt.Errorf("%s has no value", written)
		}
		failure = cmp.Or(failure, err)
		if c.test == "matches" {
			return regexp.QuoteMeta(found)
		}
		return found
	})
	return operand, failure
}

func matches(pattern string) (test, error) {
	// An unbalanced bracket would escape the anchors, so the pattern must also compile alone.
	_, errAlone := regexp.Compile(pattern)
	whole, err := regexp.Compile(`(?s)\A(?:` + pattern + `)\z`)
	if errAlone != nil || err != nil {
		// The package's own error would quote a variable's value.
		return nil, errors.New(`with its variables expanded, "matches" is not a regular expression in RE2's syntax`)
	}
	m := &matcher{pattern: whole}
	return func(v *value) outcome { return certain(m.match(v.text)) }, nil
}

func hasHost(pattern string) (test, error) {
	domain, anyBelow := strings.CutPrefix(pattern, "*.")
	domain = canonicalHost(strings.Trim(domain, "[]"))
	if domain == "" {
		return nil, errors.New(`"host" needs a name such as "*.example.com", with no scheme, port or path`)
	}
	below := "." + domain
	return func(v *value) outcome {
		host := v.hostOfURL()
		if host == "" {
			return unknown
		}
		return certain(host == domain && !anyBelow || anyBelow && strings.HasSuffix(host, below))
	}, nil
}

// Parsers disagree on an authority with a backslash, a space or an escape.
var plainAuthority = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://[^/?#\\%\x00-\x20]+(?:[/?#]|$)`)

// hostOfURL is empty unless v is a URL whose host all parsers agree on.
func (v *value) hostOfURL() string {
	return once(&v.host, func() string {
		address, err := url.Parse(plainAuthority.FindString(v.text))
		if err != nil || strings.ContainsAny(v.text, "\r\n") {
			return ""
		}
		return canonicalHost(address.Hostname())
	})
}

var (
	plainName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// Browsers read 127.1 and 0x7f000001 as addresses.
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	hostNames    = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

func canonicalHost(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	host, err := hostNames.ToASCII(host)
	host = strings.TrimSuffix(host, ".")
	if err != nil || !plainName.MatchString(host) || endsInNumber.MatchString(host) {
		return ""
	}
	return host
}
