package prompt

import "strings"

// URICovers reports whether a subscription to the resource subscribed includes an
// update to the resource updated. A server may name only the part that changed, so
// "x://a" covers "x://a/b", "x://a#b" and "x://a?b", but not "x://ab".
func URICovers(subscribed, updated string) bool {
	rest, found := strings.CutPrefix(updated, subscribed)
	return found && (rest == "" || strings.HasSuffix(subscribed, "/") || strings.ContainsAny(rest[:1], "/#?"))
}
