package store

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"testing"
)

func open(t *testing.T) *Dir {
	t.Helper()
	d, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestParallelUpdatesAreAllKept(t *testing.T) {
	d := open(t)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := Update(t.Context(), d, "deep/count.json", func(n *int) error { *n++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if n, err := Read[int](d, "deep/count.json"); n != 20 || err != nil {
		t.Errorf("read %d, %v; want 20", n, err)
	}
}

func TestRawJSONKeepsItsBytes(t *testing.T) {
	d := open(t)
	const raw = `{"z":9007199254740993,"a":"<&>"}`
	if err := Write(d, "raw.json", json.RawMessage(raw)); err != nil {
		t.Fatal(err)
	}
	if got, err := Read[json.RawMessage](d, "raw.json"); string(got) != raw || err != nil {
		t.Errorf("read %s, %v", got, err)
	}
}

func TestUpdateLeavesAnUnreadableFileAlone(t *testing.T) {
	for content, want := range map[string]error{
		`{"version":1,"da`:           ErrDamaged,
		`{"data":1}`:                 ErrDamaged,
		`{"data":"new","version":2}`: ErrNewer,
	} {
		d := open(t)
		if err := WriteFile(d.Path("f"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := Update(t.Context(), d, "f", func(*int) error { return nil }); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", content, err, want)
		}
		if after, _ := os.ReadFile(d.Path("f")); string(after) != content {
			t.Errorf("%s became %s", content, after)
		}
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	d := open(t)
	unlock, err := d.Lock(t.Context(), "key")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := d.Lock(ctx, "key"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
