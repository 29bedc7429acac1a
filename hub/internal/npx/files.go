package npx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/store"
)

// Some servers save the user's data beside their code. This file finds it by content.

// A fileList has a digest for each file, folder and link of a copy, by path.
type fileList map[string]string

// npmsOwn are rewritten by npm as it likes.
var npmsOwn = []string{".", "package.json", "package-lock.json", hiddenLockfile, "concurrency.lock"}

func listFiles(cache *os.Root, folder string) (fileList, error) {
	root, err := cache.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	list := fileList{}
	return list, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || slices.Contains(npmsOwn, name):
		case entry.IsDir():
			list[name] = "folder"
		case entry.Type() == fs.ModeSymlink:
			list[name], err = root.Readlink(name)
		case entry.Type().IsRegular():
			list[name], err = digestFile(root, name)
		}
		return err
	})
}

func digestFile(root *os.Root, name string) (string, error) {
	file, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%.16x", sum.Sum(nil)), err
}

// listName names the list of what npm installed for the lockfile of the copy in a cache.
func (r *resolver) listName(cache *os.Root) (string, error) {
	lockfile := filepath.Join(r.folder(), "package-lock.json")
	if info, err := cache.Lstat(lockfile); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("its folder has no package-lock.json, so what npm installed cannot be told from the rest")
	}
	sum, err := digestFile(cache, lockfile)
	return "npx/files-" + r.hash() + "-" + sum + ".json", err
}

// recordInstall saves the list of a copy that npm has just installed.
func (r *resolver) recordInstall(cache *os.Root) error {
	name, err := r.listName(cache)
	if err != nil {
		return nil // the copy runs all the same, and an update says what is missing
	}
	list, err := listFiles(cache, r.folder())
	if err != nil {
		return err
	}
	return store.Write(r.state, name, list)
}

// changedFiles returns what the copy in a cache holds besides what npm installed, each folder before its content.
func (r *resolver) changedFiles(ctx context.Context, cache *os.Root) (changed []string, err error) {
	name, err := r.listName(cache)
	if err != nil {
		return nil, err
	}
	installed, _ := store.Read[fileList](r.state, name)
	if installed == nil {
		if installed, err = r.installReference(ctx, cache); err != nil {
			return nil, err
		}
		_ = store.Write(r.state, name, installed) // without it, the next check is only slower
	}
	present, err := listFiles(cache, r.folder())
	for _, path := range slices.Sorted(maps.Keys(present)) {
		if present[path] != installed[path] {
			changed = append(changed, path)
		}
	}
	return changed, err
}

// installReference finds out what npm installed in a copy that we did not see made, by installing the same again.
func (r *resolver) installReference(ctx context.Context, from *os.Root) (fileList, error) {
	cache, err := os.OpenRoot(r.cache())
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	folder := r.ours(".reference")
	defer cache.RemoveAll(folder) //nolint:errcheck // the next one starts by removing it
	err = cache.RemoveAll(folder)
	for _, name := range []string{"package.json", "package-lock.json"} {
		err = cmp.Or(err, copyEntry(from, filepath.Join(r.folder(), name), cache, filepath.Join(folder, name)))
	}
	if err != nil {
		return nil, err
	}
	npm, err := r.npm().WithLoginPath(ctx) // install scripts may need it
	if err != nil {
		return nil, err
	}
	_, err = r.run(ctx, npm, nil, "ci", "--prefer-offline", "--no-audit", "--no-fund", "--cache="+r.cache(),
		"--prefix="+filepath.Join(r.cache(), folder), "--globalconfig="+r.settings.Files[1])
	if err != nil {
		return nil, fmt.Errorf("cannot compare it with a new install: npm %w", err)
	}
	return listFiles(cache, folder)
}

// copyEntry copies a file or a link, or makes a folder.
func copyEntry(from *os.Root, source string, to *os.Root, target string) error {
	info, err := from.Lstat(source)
	if err := cmp.Or(err, to.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
		return err
	}
	if info.IsDir() {
		return to.MkdirAll(target, info.Mode().Perm())
	}
	if err := to.RemoveAll(target); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		link, err := from.Readlink(source)
		return cmp.Or(err, to.Symlink(link, target))
	}
	in, err := from.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := to.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Sync(), out.Close())
}
