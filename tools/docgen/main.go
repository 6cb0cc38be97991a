package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/provider/argocd"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "write nothing, and fail if a page is stale")
	flag.Parse()

	examples := os.DirFS("examples")
	if err := errors.Join(
		generatePages("docs/argocd", listPages(argocd.Provider()), examples, *check),
		generatePages("docs/kubernetes", listPages(kubernetes.Provider()), examples, *check),
	); err != nil {
		log.Fatal(err)
	}
}

// generatePages replaces the contents of dir with pages. If check is set, it only compares them.
func generatePages(dir string, pages []page, examples fs.FS, check bool) error {
	files := map[string]string{}
	var errs []error
	for _, p := range pages {
		text, err := p.render(examples)
		files[p.getPath()], errs = text, append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if check {
		return checkPages(dir, files)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func checkPages(dir string, expected map[string]string) error {
	stale := maps.Clone(expected)
	saved := os.DirFS(dir)
	err := fs.WalkDir(saved, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(saved, name)
		stale[name] = ""
		if expectedText, ok := expected[name]; ok && expectedText == string(text) {
			delete(stale, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, name := range slices.Sorted(maps.Keys(stale)) {
		err = errors.Join(err, fmt.Errorf("%s is stale: run `make docs`", path.Join(dir, name)))
	}
	return err
}
