package patch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
)

const (
	folder      = "setup"
	journalFile = folder + "/journal.json"
)

// A Record is what has been done to one file. It is saved before the file is,
// so that a kill at any moment leaves enough to undo it.
type Record struct {
	Owners []string `json:"owners"`
	Edits  []Edit   `json:"edits"`
	// Digests are those of the text before and after the latest edits. While the file has
	// one of them, nobody else has touched it since, and its copy may be put back.
	Digests []string `json:"digests,omitempty"`
	Existed bool     `json:"existed"`
}

// A Journal records edits in a state folder. Its user holds the folder's lock for setup.
type Journal struct{ State *store.Dir }

// Records returns them by path.
func (j Journal) Records() (map[string]Record, error) {
	return store.Read[map[string]Record](j.State, journalFile)
}

// CopyOf is where a file's text from before its first edit is kept.
func (j Journal) CopyOf(path string) string {
	return j.State.Path(folder, digest.Of(path)[:12]+"-"+filepath.Base(path))
}

func (j Journal) save(ctx context.Context, path string, record *Record) error {
	return store.Update(ctx, j.State, journalFile, func(records *map[string]Record) error {
		if *records == nil {
			*records = map[string]Record{}
		}
		delete(*records, path)
		if record != nil {
			(*records)[path] = *record
		}
		return nil
	})
}

func (r Record) isUntouched(text []byte) bool {
	return slices.Contains(r.Digests, digest.Of(string(text)))
}

// Edit applies edits to a file, in one step, on behalf of an owner.
func (j Journal) Edit(ctx context.Context, path, owner string, edits []Edit) error {
	records, err := j.Records()
	if err != nil || len(edits) == 0 {
		return err
	}
	err = textfile.Rewrite(ctx, j.State, path, func(before []byte) ([]byte, error) {
		after, made, err := Apply(path, before, edits)
		record, known := records[path]
		if err != nil || len(made) == 0 && !known {
			return after, err
		}
		if !known {
			record.Existed = before != nil
			err = cmp.Or(os.MkdirAll(j.State.Path(folder), 0o700), store.WriteFile(j.CopyOf(path), before, 0o600))
		}
		if !known || record.isUntouched(before) {
			record.Digests = []string{digest.Of(string(before)), digest.Of(string(after))}
		} else {
			record.Digests = nil
		}
		record.Edits = slices.Concat(record.Edits, made)
		record.Owners = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(record.Owners), owner))))
		if err == nil {
			err = j.save(ctx, path, &record)
		}
		return after, err
	})
	if err != nil {
		return fmt.Errorf("%s was not changed: %w", path, err)
	}
	return nil
}

// Reverted returns a file's text with the recorded edits undone. It is nil for a file that is to be removed.
func (j Journal) Reverted(path string, record Record, text []byte) ([]byte, error) {
	if !record.isUntouched(text) {
		return revert(path, text, record.Edits)
	} else if !record.Existed {
		return nil, nil
	}
	if original, err := os.ReadFile(j.CopyOf(path)); err == nil {
		return original, nil
	}
	return revert(path, text, record.Edits)
}

// Undo reverts a file, and forgets it.
func (j Journal) Undo(ctx context.Context, path string, record Record) error {
	err := textfile.Rewrite(ctx, j.State, path, func(text []byte) ([]byte, error) {
		if text == nil && !record.Existed {
			return nil, nil
		}
		return j.Reverted(path, record, text)
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s was not restored: %w. Its earlier text is in %s", path, err, j.CopyOf(path))
	}
	if err := j.save(ctx, path, nil); err != nil {
		return err
	}
	_ = os.Remove(j.CopyOf(path)) // it is of no more use
	return nil
}
