package prompt

import "testing"

func TestURICovers(t *testing.T) {
	for updated, want := range map[string]bool{
		"x://a": true, "x://a/b": true, "x://a#b": true, "x://a?b": true, "x://ab": false, "x://": false, "y://a": false,
	} {
		if got := URICovers("x://a", updated); got != want {
			t.Errorf("x://a covers %s: %t", updated, got)
		}
	}
	if !URICovers("file:///dir/", "file:///dir/name") {
		t.Error("a folder does not cover its file")
	}
}
