package sensitive_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube/sensitive"
)

func TestFind(t *testing.T) {
	for name, c := range map[string]struct{ object, rule, expected string }{
		"a Secret, also without data":            {object: `{apiVersion: v1, kind: Secret}`, expected: "data stringData"},
		"an embedded Secret":                     {object: `{spec: {objects: [{apiVersion: v1, kind: Secret, data: {a: Yg==}}]}}`, expected: "spec.objects[0].data"},
		"a key by name or by format":             {object: `{data: {password: a, name: "db://app:pw@host", mode: fast}}`, expected: "data.name data.password"},
		"below a key that is public as a scalar": {object: `{spec: {image: {password: a}}}`, expected: "spec.image.password"},
		"any key of a custom kind":               {object: `{apiVersion: example.com/v1, spec: {hostName: "db://app:pw@host"}}`, expected: "spec.hostName"},
		"a number by name":                       {object: `{spec: {password: 123456, port: 80}}`, expected: "spec.password"},
		"a value by its sibling name":            {object: `{spec: {env: [{name: MODE, value: a}, {name: API_TOKEN, value: a}]}}`, expected: "spec.env[1].value"},
		"all arguments for one":                  {object: `{spec: {args: [--password, a], command: [--token, --verbose]}}`, expected: "spec.args"},
		"embedded JSON":                          {object: `{data: {a: '{"env": [{"name": "TOKEN", "value": "a"}]}', b: '{"env": []}'}}`, expected: "data.a"},
		"no reference to a secret":               {object: `{metadata: {labels: {token: a}}, spec: {secretName: a, passwordRef: {name: a, key: password}}}`},
		"no schema of a CRD":                     {object: `{spec: {openAPIV3Schema: {description: "password: example"}}}`},
		"copies in annotations and status": {
			object:   `{metadata: {annotations: {a: was correct-horse, b: other}}, spec: {password: correct-horse}, status: {a: [correct-horse], b: other}}`,
			expected: "metadata.annotations.a spec.password status.a",
		},
		"a short secret only as a whole value": {object: `{spec: {password: root}, status: {a: root, b: /root/a}}`, expected: "spec.password status.a"},
		"an earlier value of a sensitive field": {
			object: `{spec: {source: {pin: 2}}, status: {history: [{source: {pin: 1, path: a}}]}}`, rule: "spec.source.pin",
			expected: "spec.source.pin status.history[0].source.pin",
		},
		"a whole list for one item": {object: `{spec: {pins: [1, 2]}}`, rule: "spec.pins[1]", expected: "spec.pins"},
	} {
		t.Run(name, func(t *testing.T) {
			var object map[string]any
			if err := yaml.Unmarshal([]byte(c.object), &object); err != nil {
				t.Fatal(err)
			}
			paths, err := fieldpath.ParseSet(strings.Fields(c.rule))
			if err != nil {
				t.Fatal(err)
			}
			var actual []string
			for _, path := range (sensitive.Rules{Paths: paths}).Find(object).Paths {
				actual = append(actual, path.String())
			}
			slices.Sort(actual)
			if actual = slices.Compact(actual); !slices.Equal(actual, strings.Fields(c.expected)) {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}
