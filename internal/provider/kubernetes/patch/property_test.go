package patch_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

// keyTarget is the live map that a key resource writes, accessed with the plain client.
type keyTarget struct {
	resource, attribute, plural string
	path                        []any
}

func (k keyTarget) readLive(f *kubernetestest.Fixture) map[string]string {
	entries := map[string]string{}
	object, _ := f.Lab.Kube.Get(f.BuildObjectPath(k.plural)).Get(k.path...).(map[string]any)
	for key, value := range object {
		if entries[key] = fmt.Sprint(value); k.plural == "secrets" {
			decoded, err := base64.StdEncoding.DecodeString(entries[key])
			if err != nil {
				f.T.Fatal(err)
			}
			entries[key] = string(decoded)
		}
	}
	return entries
}

// editLive sets a key as another field manager, or deletes it for an empty value.
func (k keyTarget) editLive(f *kubernetestest.Fixture, key, value string) {
	var patch any = value
	if value == "" {
		patch = nil
	} else if k.plural == "secrets" {
		patch = []byte(value)
	}
	patch = acctest.Object{key: patch}
	for _, v := range slices.Backward(k.path) {
		patch = acctest.Object{fmt.Sprint(v): patch}
	}
	f.Lab.Kube.Patch(f.BuildObjectPath(k.plural)+"?fieldManager=other-client", patch)
}

func (k keyTarget) buildBody(f *kubernetestest.Fixture, entries map[string]string, force bool, manager string) string {
	body := fmt.Sprintf("force = %t\nfield_manager = %q\n%s = {\n", force, manager, k.attribute)
	for key, value := range entries {
		body += fmt.Sprintf("%q = %q\n", key, value)
	}
	if k.attribute != "data" {
		return buildConfigMapTarget(f, body+"}")
	}
	return f.BuildBody("", body+"}")
}

// TestKeyChangesEqualThePlan compares the live map before and after each apply with the plan,
// while another client edits keys before the plan and between plan and apply.
func TestKeyChangesEqualThePlan(t *testing.T) {
	t.Parallel()
	const stepCount, marker = 40, "canary"
	keys := []string{"a", "b", "c.d", "e"}
	for seed, target := range []keyTarget{
		{"kubernetes_labels", "labels", "configmaps", []any{"metadata", "labels"}},
		{"kubernetes_annotations", "annotations", "configmaps", []any{"metadata", "annotations"}},
		{"kubernetes_config_map_v1_data", "data", "configmaps", []any{"data"}},
		{"kubernetes_secret_v1_data", "data", "secrets", []any{"data"}},
	} {
		t.Run(target.resource, func(t *testing.T) {
			f := kubernetestest.NewFixture(t)
			f.CreateObject(target.plural, "data: {external: eA==}")
			random := rand.New(rand.NewPCG(uint64(seed), 0)) //nolint:gosec // Reproducible test input.
			editCount, appliedCount := 0, 0
			// The other client's values are unique, so that a live value shows who wrote it.
			editRandomKey := func() {
				if key := keys[random.IntN(len(keys))]; random.IntN(3) == 0 {
					editCount++
					target.editLive(f, key, []string{"", fmt.Sprint("external", editCount)}[random.IntN(2)])
				}
			}
			r := f.NewResource(target.resource)
			for step := range stepCount {
				configured, force := map[string]string{}, random.IntN(2) == 0
				for _, key := range keys {
					if random.IntN(3) > 0 {
						configured[key] = []string{"", marker + "1", marker + "2"}[random.IntN(3)]
					}
				}
				editRandomKey()
				config := r.ParseConfig(target.buildBody(f, configured, force, []string{"", "one", "two"}[random.IntN(3)]))
				plan, err := r.PlanValue(config)
				if err != nil {
					t.Fatal(err)
				}
				editRandomKey()
				before := target.readLive(f)
				expected, changesExternalValue := applyPlannedKeys(before, plan, target.attribute)
				if changesExternalValue && !force {
					// A conflict is retried for seconds, so only the first steps include one.
					if step >= stepCount/4 {
						continue
					}
					err := r.ApplyPlan(plan, config)
					kubernetestest.RequireErrorContains(t, err, "set force = true")
					if strings.Contains(err.Error(), marker) {
						t.Errorf("the error has a value: %v", err)
					}
					expected = before
				} else if err := r.ApplyPlan(plan, config); err != nil {
					t.Fatalf("step %d: %v", step, err)
				} else {
					appliedCount++
				}
				if diff := cmp.Diff(expected, target.readLive(f)); diff != "" {
					t.Fatalf("step %d: the live map differs from the plan\n%s\n(-expected +live)\n%s", step, plan, diff)
				}
			}
			expected := target.readLive(f)
			maps.DeleteFunc(expected, func(_, value string) bool { return value == "" || strings.HasPrefix(value, marker) })
			r.MustDestroy()
			if diff := cmp.Diff(expected, target.readLive(f)); diff != "" || appliedCount < stepCount/2 {
				t.Errorf("after %d applies and a destroy (-expected +live):\n%s", appliedCount, diff)
			}
		})
	}
}

// applyPlannedKeys returns live with the changes that plan shows in attribute,
// and whether they affect a value that the other client wrote.
func applyPlannedKeys(live map[string]string, plan enginetest.Plan, attribute string) (expected map[string]string, changesExternalValue bool) {
	before, after := map[string]string{}, enginetest.Flatten(plan.After.GetAttr(attribute))
	if !plan.Before.IsNull() {
		before = enginetest.Flatten(plan.Before.GetAttr(attribute))
	}
	expected = maps.Clone(live)
	for key := range before {
		if _, isKept := after[key]; !isKept {
			delete(expected, key)
		}
	}
	for key, value := range after {
		if prior, hasPrior := before[key]; !hasPrior || prior != value {
			expected[key] = value
		}
	}
	for key, value := range live {
		changesExternalValue = changesExternalValue || strings.HasPrefix(value, "external") && expected[key] != value
	}
	return expected, changesExternalValue
}
