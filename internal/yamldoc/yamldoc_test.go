package yamldoc_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/yamldoc"
)

const header = "apiVersion: v1\nkind: K\nmetadata: {}\n"

func mustDecode(t *testing.T, text string) []jsonobject.Object {
	t.Helper()
	manifests, err := yamldoc.DecodeManifests(text)
	if err != nil {
		t.Fatal(err)
	}
	return manifests
}

func convertToItems(manifests []jsonobject.Object) []any {
	items := make([]any, len(manifests))
	for index, manifest := range manifests {
		items[index] = manifest
	}
	return items
}

func TestDecodeReadsValuesAsKubernetesDoes(t *testing.T) {
	for yaml, expected := range map[string]string{
		`9007199254740993`:                  `9007199254740993`,
		`123456789012345678901234567890`:    `123456789012345678901234567890`,
		`0.12345678901234567890123`:         `0.12345678901234567890123`,
		`[+1.5, .5, 1., 1.5e-9, 1e19]`:      `[1.5,0.5,1,1.5e-09,10000000000000000000]`,
		`[0644, 0o17, 0x1F, 1_000, 1e3]`:    `[420,15,31,1000,1000]`,
		`[1e-999999999, 123e456, 1:30]`:     `[0,"123e456","1:30"]`,
		`[yes, Off, "yes", !!str no, ~]`:    `[true,false,"yes","no",null]`,
		`2027-01-02T03:04:05Z`:              `"2027-01-02T03:04:05Z"`,
		`{on: 1, 80: a, 1.10: b}`:           `{"1.10":"b","80":"a","on":1}`,
		`{a: 1, a: 2}`:                      `{"a":2}`,
		`[&x {a: 1, b: 1}, {b: 2, <<: *x}]`: `[{"a":1,"b":1},{"a":1,"b":2}]`,
		`!!binary aGk=`:                     `"hi"`,
		"|+\n  a\n  ---\n\n---\n":           `"a\n---\n\n"`,
	} {
		spec := mustDecode(t, header+"spec: "+yaml)[0]["spec"]
		if got, err := json.Marshal(spec); err != nil || string(got) != expected {
			t.Errorf("%s gives %s, %v; expected %s", yaml, got, err, expected)
		}
	}
}

func TestDecodeKeepsUnquotedText(t *testing.T) {
	for yaml, expected := range map[string]string{
		`data: {a: 1.10, b: 012345670123, c: NO, d: 1234e56, e: .inf, f: True}`:      `{"a":"1.10","b":"012345670123","c":"NO","d":"1234e56","e":".inf","f":"True"}`,
		`data: {a: 80, b: true, c: 1.5, d: null, e: !!int 010}`:                      `{"a":80,"b":true,"c":1.5,"d":null,"e":8}`,
		`spec: {env: [{value: off}], args: [0x1F], defaultMode: 0644, hostPID: yes}`: `{"args":["0x1F"],"defaultMode":420,"env":[{"value":"off"}],"hostPID":true}`,
		`spec: {targetRevision: 1.20, valuesObject: {version: 1.20, enabled: yes}}`:  `{"targetRevision":"1.20","valuesObject":{"enabled":true,"version":1.2}}`,
		`spec: {engineVersion: 8.0, accountId: 007, ratio: 0.50}`:                    `{"accountId":"007","engineVersion":"8.0","ratio":0.5}`,
		`spec: {other: &x {a: 1.10}, labels: {<<: *x}, annotations: *x}`:             `{"annotations":{"a":"1.10"},"labels":{"a":"1.10"},"other":{"a":1.1}}`,
	} {
		key, _, _ := strings.Cut(yaml, ":")
		field := mustDecode(t, header+yaml)[0][key]
		if got, err := json.Marshal(field); err != nil || string(got) != expected {
			t.Errorf("%s gives %s, %v; expected %s", yaml, got, err, expected)
		}
	}
}

func TestDecodeAcceptsFileVariations(t *testing.T) {
	doc := header + "text: |\n  a\n  b\n"
	clean := doc + "---\n" + doc
	for name, text := range map[string]string{
		"with CRLF":                          strings.ReplaceAll(clean, "\n", "\r\n"),
		"with a byte order mark":             "\ufeff" + clean,
		"concatenated with byte order marks": "\ufeff" + doc + "\ufeff---\n" + doc,
		"with empty documents":               "---\n---\n# nothing\n---\n{}\n---\n" + clean + "---\n",
		"with comments and end markers":      doc + "...\n--- # second\n" + doc + "...\n",
		"with a version directive":           "%YAML 1.1\n---\n" + clean,
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustDecode(t, text); !cmp.Equal(got, mustDecode(t, clean)) {
				t.Errorf("got %#v", got)
			}
		})
	}
}

func TestDecodeRejectsInvalidInput(t *testing.T) {
	bomb := header + "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for name, c := range map[string]struct{ text, expected string }{
		"a document that is not a manifest": {header + "---\nkind: K\n", "line 5 is not a Kubernetes manifest: it has no apiVersion"},
		"a sequence":                        {"- a", "expected an object"},
		"documents without a separator":     {header + header, "--- missing"},
		"invalid YAML":                      {header + "a: b: c\nd: e\n", "not valid YAML: line 4"},
		"an unrendered template":            {header + "a: {{ .Values.a }}", "template"},
		"a tab":                             {header + "a:\n\tb: c", "indented with a tab"},
		"a Markdown fence":                  {"```yaml\n" + header + "```", "fence"},
		"a no-break space":                  {"a:\u00a0b\n" + header, "no-break space"},
		"infinity":                          {header + "a: .inf", "line 4: the value is not a finite number"},
		"more digits than Terraform keeps":  {header + "a: " + strings.Repeat("7", 200), "150 digits"},
		"an alias bomb":                     {bomb, "aliases expand beyond"},
		"a long text repeated by aliases":   {header + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 40) + "]", "aliases expand beyond"},
		"an alias that contains itself":     {header + "a: &a [*a]", "contains itself"},
		"deep nesting":                      {header + "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "200 levels"},
		"too many values in a document":     {header + "a: [" + strings.Repeat("0,", 2*yamldoc.MaxValues) + "]", "1000000 values"},
		"an oversized stream":               {strings.Repeat("#", yamldoc.MaxBytes+1), "32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := yamldoc.DecodeManifests(c.text); err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("got %v, expected %q", err, c.expected)
			}
		})
	}
}

func TestEncode(t *testing.T) {
	t.Run("formats documents as kubectl does, with every digit", func(t *testing.T) {
		doc := header + "spec:\n- \"yes\"\n- \"007\"\n- 0.5\n- 1000000\n- 123456789012345678901234567890\n- |\n  a\n  b\n- null\n"
		manifests := mustDecode(t, doc+"---\n"+header)
		if got, err := yamldoc.EncodeManifests(manifests[0]); err != nil || got != doc {
			t.Errorf("got %q, %v", got, err)
		}
		if got, err := yamldoc.EncodeManifests(convertToItems(manifests)); err != nil || got != "---\n"+doc+"---\n"+header {
			t.Errorf("got %q, %v", got, err)
		}
	})
	t.Run("formats each type of number", func(t *testing.T) {
		manifest := mustDecode(t, header)[0]
		manifest["spec"] = []any{int64(1), 2.0, 0.1, 1e21, 1e300, json.Number("0.12345678901234567890123")}
		expected := header + "spec:\n- 1\n- 2\n- 0.1\n- 1000000000000000000000\n- 1e+300\n- 0.12345678901234567890123\n"
		if got, err := yamldoc.EncodeManifests(manifest); err != nil || got != expected {
			t.Errorf("expected %q, got %q, %v", expected, got, err)
		}
	})
	t.Run("names the item that is not a manifest", func(t *testing.T) {
		items := []any{mustDecode(t, header)[0], nil}
		if _, err := yamldoc.EncodeManifests(items); err == nil || !strings.Contains(err.Error(), "item 1 is not") {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{
		`{"<<": "<<", "": "", "y": "~"}`, `"\x7f\u0085\t \ufeff"`, `" a\n\n b \n"`, `[1e300, -0.0, 1.5e-9, 0b11]`,
		`["0o17", "1_0", "2027-01-02", "0x", "=", "0x1FFFFFFFFFFFFFFFFF"]`, "&a [&b {}, *b]", "? [a]\n: b", "!!float x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		manifests, err := yamldoc.DecodeManifests(header + "spec: " + spec)
		if err != nil {
			return
		}
		text, err := yamldoc.EncodeManifests(convertToItems(manifests))
		if err != nil {
			t.Fatal(err)
		}
		if decoded := mustDecode(t, text); !cmp.Equal(decoded, manifests) {
			t.Errorf("%#v was encoded as %q and decoded as %#v", manifests, text, decoded)
		}
	})
}
