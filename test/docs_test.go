package test_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Users search docs/troubleshooting.md for the words of a message.
func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	root := os.DirFS("..")
	if err := fs.WalkDir(root, "internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(root, path)
		source.Write(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	// Join the parts of a literal that spans lines, and unescape its quotes.
	messages := strings.ReplaceAll(regexp.MustCompile(`"\s*\+\s*"`).ReplaceAllString(source.String(), ""), `\"`, `"`)

	page, err := fs.ReadFile(root, "docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	quotes := regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(string(page), -1)
	if len(quotes) == 0 {
		t.Fatal("found no quoted messages")
	}
	for _, quote := range quotes {
		for fragment := range strings.SplitSeq(quote[1], "…") {
			if !strings.Contains(messages, strings.Trim(fragment, ` "`)) {
				t.Errorf("no message contains %q", fragment)
			}
		}
	}
}
