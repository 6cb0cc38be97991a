package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// testFields has one field of each kind.
var testFields = schema.NewFields(
	schema.String("name", "").ForceNew(),
	schema.String("uid", "").Computed(),
	schema.Int("revision", "").ComputedOnUpdate(),
	schema.String("zone", "").OptionalComputed(),
	schema.Int("history", "").KeepZeroValue().Default(schema.IntValue(10)),
	schema.IntString("limit", "").Key("retry.limit"),
	schema.JSON("values", "").Since("2.8"),
	schema.String("policy", "").WithNormalizer(strings.ToLower).OneOf("allow", "Allow", "deny").Since("3.1"),
	schema.String("password", "").Secret(),
	schema.Bool("wait", "").StateOnly(),
	schema.String("files", "").OmitEmptyItems().List(),
	schema.String("groups", "").List(),
	schema.String("finalizers", "").Set().IgnoreUndeclaredKeys(func(string) bool { return true }),
	schema.String("labels", "").Map().IgnoreUndeclaredKeys(func(key string) bool { return strings.HasPrefix(key, "_") }),
	schema.Block("helm", "", schema.String("release", ""), schema.Bool("skip", ""), schema.String("kind", "").SendZeroValue()),
	schema.Block("automated", "", schema.Bool("prune", "")).KeepEmptyBlock(),
	schema.Block("flat", "", schema.String("note", "")).Inline(),
	schema.Blocks("role", "", schema.String("name", "").MergeKey(), schema.String("text", ""), schema.Int("port", "").OptionalComputed()).Key("roles"),
	schema.Blocks("step", "", schema.String("run", ""), schema.String("in", ""), schema.String("as", "")),
	schema.Blocks("window", "", schema.String("from", ""), schema.String("to", "")).Unordered(),
	schema.String("account", "").RejectDroppedValues(),
	schema.String("scopes", "").OmitEmptyItems().List().RejectDroppedValues(),
	schema.String("selector", "").Map().RejectDroppedValues(),
)

func convertToJSON(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

// parseValue parses a Terraform value from YAML.
func parseValue(t *testing.T, fields schema.Fields, text string) schema.Value {
	t.Helper()
	stored, err := schema.ParseState(convertToJSON(t, text))
	if err != nil {
		t.Fatal(err)
	}
	v, err := fields.DecodeState(stored)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// parseObject parses a live object from YAML.
func parseObject(t *testing.T, text string) map[string]any {
	t.Helper()
	parsed, err := schema.ParseJSON(string(convertToJSON(t, text)))
	live, ok := parsed.(map[string]any)
	if !ok {
		t.Fatal(err)
	}
	return live
}

func requireJSON(t *testing.T, got map[string]any, expected string) {
	t.Helper()
	text, _ := json.Marshal(got)
	if diff := cmp.Diff(string(convertToJSON(t, expected)), string(text)); diff != "" {
		t.Error(diff)
	}
}

func requireValue(t *testing.T, fields schema.Fields, got schema.Value, expected string) {
	t.Helper()
	if !fields.StrictEqual(got, parseValue(t, fields, expected)) {
		t.Errorf("got %v, expected %s", got, expected)
	}
}

func TestEncode(t *testing.T) {
	t.Parallel()
	for behavior, c := range map[string]struct{ config, expected string }{
		"zero and empty values are not sent":        {`name: "", limit: "0", values: "{}", files: [], labels: {}, helm: [{skip: false}], role: [{}]`, `history: 10`},
		"null and blank items are dropped":          {`files: [null, a, ""], groups: [null, ""], labels: {a: null, b: ""}`, `files: [a], groups: [""], labels: {b: ""}, history: 10`},
		"KeepZeroValue sends a zero":                {`history: 0`, `history: 0`},
		"KeepEmptyBlock sends an empty block":       {`automated: [{}]`, `automated: {}, history: 10`},
		"SendZeroValue applies only in a set block": {`helm: [{release: r}]`, `helm: {release: r, kind: ""}, history: 10`},
		"keys, codecs and inline blocks":            {`limit: "3", values: '{"n": 9007199254740993}', flat: [{note: x}]`, `retry: {limit: 3}, values: {"n": 9007199254740993}, note: x, history: 10`},
		"StateOnly and Computed are not sent":       {`wait: true, uid: u`, `history: 10`},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			requireJSON(t, testFields.Encode(parseValue(t, testFields, c.config)), c.expected)
		})
	}
}

func TestRefresh(t *testing.T) {
	t.Parallel()
	const unnormalized = `name: "", limit: "0", values: '{ "b": 1, "a": 2 }', policy: Allow, files: [null, a], labels: {}, helm: [{skip: false}], role: [{}, {name: a}], history: 10`
	for behavior, c := range map[string]struct{ prior, live, expected string }{
		"an equivalent value keeps its representation": {unnormalized, `values: {a: 2, b: 1}, policy: allow, files: [a], roles: [{name: a}]`, unnormalized},
		"drift preserves the other representations":    {`helm: [{skip: false}], files: [a]`, `helm: {release: r}`, `helm: [{skip: false, release: r}], history: 10`},
		"a deleted block is removed":                   {`helm: [{release: r}], automated: [{}]`, `helm: {kind: ""}`, `history: 10`},
		"ignored keys are read only if configured":     {`labels: {_a: x}, finalizers: [m]`, `labels: {_a: z, _b: z, c: z}, finalizers: [t, m]`, `labels: {_a: z, c: z}, finalizers: [m], history: 10`},
		"a secret that is not returned is kept":        {`password: p`, ``, `password: p, history: 10`},
		"an unconfigured secret is not read":           {`password_wo_version: 1`, `password: p`, `password_wo_version: 1, history: 10`},
		"JSON of another type is tolerated":            {``, `name: [1], history: x, files: 3, labels: [], helm: a, roles: [1, null]`, `name: "[1]", history: 10`},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			requireValue(t, testFields, testFields.Refresh(parseValue(t, testFields, c.prior), parseObject(t, c.live)), c.expected)
		})
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	for behavior, c := range map[string]struct{ prior, planned, live, expected string }{
		"a new representation changes nothing": {`files: [a]`, `files: [a, null], helm: [{}]`, `files: [a], other: 1`, `files: [a], other: 1`},
		"undefined fields are kept":            {`helm: [{release: a}]`, `helm: [{}]`, `helm: {release: a, future: 1}`, `helm: {future: 1}`},
		"an emptied block is removed":          {`helm: [{release: a}]`, `helm: [{}]`, `helm: {release: a, kind: ""}`, ``},
		"a block is removed with its content":  {`helm: [{release: a}], limit: "2"`, ``, `helm: {release: a, future: 1}, retry: {limit: 2}`, ``},
		"concurrent additions are kept":        {`labels: {a: x, b: x}, finalizers: [a]`, `labels: {a: z}, finalizers: [b]`, `labels: {a: x, b: x, c: x}, finalizers: [a, late], name: late`, `labels: {a: z, c: x}, finalizers: [b, late], name: late`},
		"concurrent removals are kept":         {`labels: {a: x}, role: [{name: a}]`, `labels: {a: x, b: x}, role: [{name: a}, {name: b}]`, ``, `labels: {b: x}, roles: [{name: b}]`},
		"a merge key matches at any index":     {`role: [{name: a}]`, `role: [{name: a, text: t}]`, `roles: [{name: late}, {name: a}]`, `roles: [{name: late}, {name: a, text: t}]`},
		"an edited item keeps its index":       {`step: [{run: a, in: x}, {run: b, in: x}]`, `step: [{run: a, in: z}, {run: b, in: x}]`, `step: [{run: a, in: x, as: late}, {run: b, in: x, as: late}]`, `step: [{run: a, in: z, as: late}, {run: b, in: x, as: late}]`},
		"a committed attempt is no conflict":   {`files: [a]`, `files: [b, c]`, `files: [b, c]`, `files: [b, c]`},
		"items of a set are never combined":    {`window: [{from: a, to: b}]`, `window: [{from: a, to: b}, {from: c}]`, `window: [{from: a, to: late}]`, `window: [{from: a, to: late}, {from: c}]`},
		"an ignored item is not duplicated":    {``, `finalizers: [t, m]`, `finalizers: [t]`, `finalizers: [t, m]`},
		"items keep their server-side data":    {`role: [{name: a}, {name: b}]`, `role: [{name: b, text: t}, {name: c}]`, `roles: [{name: a, token: 1}, {name: b, token: 2}]`, `roles: [{name: b, text: t, token: 2}, {name: c}]`},
		"a secret is sent with every update":   {`password: p`, `password: p`, ``, `password: p`},
		"write-only: same version is not sent": {`password_wo_version: 1`, `password_wo: new, password_wo_version: 1`, `password: old`, `password: old`},
		"write-only: a new version is sent":    {`password_wo_version: 1`, `password_wo: new, password_wo_version: 2`, `password: old`, `password: new`},
		"write-only: replaces its alternative": {`password: old`, `password_wo: new`, `password: old`, `password: new`},
		"write-only: removed with its version": {`password_wo_version: 1`, ``, `password: old`, ``},
		"an inline block edits its parent":     {`flat: [{note: a}]`, ``, `note: a, other: 1`, `other: 1`},
		"a default is sent explicitly":         {`history: 3`, `history: 10`, `history: 3`, `history: 10`},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			live := parseObject(t, c.live)
			changed, err := testFields.Merge(live, parseValue(t, testFields, c.prior), parseValue(t, testFields, c.planned))
			if err != nil {
				t.Fatal(err)
			}
			requireJSON(t, live, c.expected)
			if changed == (c.live == c.expected) {
				t.Errorf("changed is %t", changed)
			}
		})
	}
}

func TestMergeRejectsAmbiguousChange(t *testing.T) {
	t.Parallel()
	const steps, editedSteps = `step: [{run: a, in: x}, {run: b, in: x}]`, `step: [{run: a, in: z}, {run: b, in: x}]`
	for behavior, c := range map[string]struct{ prior, planned, live, attribute string }{
		"an ordered list was replaced":         {`files: [a]`, `files: [b]`, `files: [c]`, "files"},
		"an ordered list grew":                 {`files: [a]`, `files: [b]`, `files: [a, c]`, "files"},
		"an ordered list was removed":          {`files: [a]`, `files: [a, b]`, ``, "files"},
		"an item was inserted before":          {steps, editedSteps, `step: [{run: late}, {run: a, in: x}, {run: b, in: x}]`, "step"},
		"items were swapped and edited":        {steps, editedSteps, `step: [{run: b, in: x, as: late}, {run: a, in: x, as: late}]`, "step"},
		"the only item was replaced":           {`step: [{run: a}]`, `step: [{run: a, in: z}]`, `step: [{run: late}]`, "step"},
		"an item with a merge key was removed": {`role: [{name: a}]`, `role: [{name: a, text: t}]`, `roles: [{name: b}]`, "role"},
		"an item of a set was edited":          {`window: [{from: a, to: b}]`, `window: [{from: c, to: b}]`, `window: [{from: a, to: late}]`, "window"},
		"a block to remove was edited":         {`helm: [{release: a}]`, ``, `helm: {release: a, skip: true}`, "helm"},
		"a block that enables was removed":     {`automated: [{}]`, `automated: [{prune: true}]`, ``, "automated"},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			live := parseObject(t, c.live)
			_, err := testFields.Merge(live, parseValue(t, testFields, c.prior), parseValue(t, testFields, c.planned).With(schema.StringValue("new"), "name"))
			if conflict, ok := errors.AsType[*schema.ConflictError](err); !ok || conflict.Attribute != c.attribute {
				t.Errorf("expected a conflict on %s, got %v", c.attribute, err)
			}
			requireJSON(t, live, c.live)
		})
	}
}

func TestRejectDroppedValues(t *testing.T) {
	t.Parallel()
	for config, expected := range map[string]string{
		`account: a, scopes: [null, "", a], selector: {a: ""}`: "",
		`scopes: [], selector: {}`:                             "",
		`account: " "`:                                         "account must not be empty",
		`scopes: [null, ""]`:                                   "scopes must not contain only null or empty items",
		`selector: {a: x, b: null}`:                            `selector must not have a null value for the key "b"`,
	} {
		err := errors.Join(testFields.Validate(parseValue(t, testFields, config))...)
		if (err == nil) != (expected == "") || err != nil && !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%s: expected %q, got %v", config, expected, err)
		}
	}
	if errs := testFields.Validate(parseValue(t, testFields, "").With(schema.ListValue(schema.Unknown()), "scopes")); errs != nil {
		t.Errorf("an unknown item was rejected: %v", errs)
	}
}

func TestPlanAndResolveUnknowns(t *testing.T) {
	t.Parallel()
	prior := parseValue(t, testFields, `name: a, uid: u, revision: 1, zone: z, history: 10, role: [{name: a, port: 1}, {name: b, port: 2}]`)
	planned := testFields.MarkComputedUnknown(new(schema.Planner).Plan(testFields, prior, parseValue(t, testFields, `name: b, password_wo: p, role: [{name: b}, {name: c}]`)))
	if !planned.Get("revision").IsUnknown() || !planned.Get("role").Index(1).Get("port").IsUnknown() {
		t.Errorf("expected unknown computed values, got %v", planned)
	}
	requireValue(t, testFields, testFields.ResolveUnknowns(planned, planned, parseObject(t, `name: other, revision: 2, roles: [{name: c, port: 3}, {name: b, port: 9}]`)),
		`name: b, uid: u, revision: 2, zone: z, history: 10, role: [{name: b, port: 2}, {name: c, port: 3}]`)
	if got := fmt.Sprint(testFields.ListReplacePaths(prior, planned)); got != "[name]" {
		t.Errorf("the replacements are %s", got)
	}
}

func TestValidate(t *testing.T) {
	t.Parallel()
	for config, expected := range map[string]string{
		`policy: "", limit: "", values: "\uFEFF{}"`: "[]",
		`limit: many`:                 "[limit must be a whole number]",
		`role: [{}, {port: 1.5}]`:     "[role[1].port must be a whole number]",
		`policy: maybe`:               `[policy must be one of ["allow" "Allow" "deny"], got "maybe"]`,
		`password: a, password_wo: b`: "[password cannot be set together with password_wo]",
	} {
		if got := fmt.Sprint(testFields.Validate(parseValue(t, testFields, config))); got != expected {
			t.Errorf("%s: got %s, expected %s", config, got, expected)
		}
	}
	deep := schema.StringValue(strings.Repeat("[", 20000) + strings.Repeat("]", 20000))
	if errs := testFields.Validate(parseValue(t, testFields, "").With(deep, "values")); len(errs) != 1 {
		t.Errorf("JSON nested past the parser's limit returned %v", errs)
	}
	if path, version := testFields.FindMinServerVersion(parseValue(t, testFields, `values: "[1]", policy: deny`)); path.String() != "policy" || version != "3.1" {
		t.Errorf("the newest field is %s, since %s", path, version)
	}
}
