package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

// The "change" tag of an entry's field says what a change to it entails.
const (
	changeRestarts      = "restart,consent" // a new launch, which a project may not make without approval
	changeNeedsConsent  = "live,consent"
	changeAppliesAtOnce = "live"
)

// only returns the entry with just the fields whose change is of that kind.
func (e Entry) only(kind string) Entry {
	for field, value := range reflect.ValueOf(&e).Elem().Fields() {
		if field.Tag.Get("change") != kind {
			value.SetZero()
		}
	}
	return e
}

// LaunchKey differs between two entries exactly when they are launched
// differently. It is a digest, so it holds none of their values.
func (e Entry) LaunchKey() string {
	sum := sha256.Sum256(jsonc.Compact(e.only(changeRestarts)))
	return hex.EncodeToString(sum[:])
}

// ConsentDigest covers all that a repository could use against the user, given
// a digest of the env file's content.
func (e Entry) ConsentDigest(envDigest string) string {
	// Stored consent has the three always-allow fields in places of their own.
	powers := e.only(changeNeedsConsent)
	parts := append(slices.Compact(slices.Sorted(slices.Values(powers.AlwaysAllow))),
		e.LaunchKey(), envDigest, fmt.Sprint(powers.AlwaysAllowResources, powers.AlwaysAllowReadOnly))
	powers.AlwaysAllow, powers.AlwaysAllowResources, powers.AlwaysAllowReadOnly = nil, false, false
	if others := string(jsonc.Compact(powers)); others != "{}" {
		parts = append(parts, others)
	}
	return digest.Of(parts...)
}

// SameLaunch reports whether two clients mean one server.
func (e Entry) SameLaunch(other Entry) bool {
	return e.normalized().LaunchKey() == other.normalized().LaunchKey()
}

var versionSuffix = regexp.MustCompile(`\b(@|==)[\w.^~-]+$`)

// Program says what the entry runs or reaches, whatever its version, variables and headers.
func (e Entry) Program() string {
	e = e.normalized()
	words := []string{strings.TrimRight(e.URL, "/"), e.Command}
	for _, arg := range e.Args {
		words = append(words, versionSuffix.ReplaceAllString(arg, ""))
	}
	return strings.Join(words, "\x00")
}

// normalized drops the differences that clients' habits make.
func (e Entry) normalized() Entry {
	e = e.mapValues(func(_, value string) string { return strings.ReplaceAll(value, ":-}", "}") })
	if e.Command == "cmd" && len(e.Args) > 1 && e.Args[0] == "/c" {
		e.Command, e.Args = e.Args[1], e.Args[2:]
	}
	if e.Command == "npx" && len(e.Args) > 0 && (e.Args[0] == "-y" || e.Args[0] == "--yes") {
		e.Args = e.Args[1:]
	}
	e.Type, e.Roots = "", false
	return e
}
