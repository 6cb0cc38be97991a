package readiness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// Criteria are the checks that an object must pass at the same time.
type Criteria struct {
	Fields     []Field
	Conditions []Condition
	Rollout    bool
}

// Field requires the value at a path to match a pattern.
type Field struct {
	path    fieldpath.Path
	pattern *regexp.Regexp // nil accepts any value that is present
}

// NewField parses path and pattern: a regular expression, or * for any value.
func NewField(path, pattern string) (Field, error) {
	parsed, err := fieldpath.Parse(path)
	if err != nil || pattern == "*" {
		return Field{path: parsed}, err
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return Field{}, fmt.Errorf("the pattern for %s is neither * nor a regular expression: %w", path, err)
	}
	return Field{path: parsed, pattern: compiled}, nil
}

// Condition requires an entry of status.conditions to have a status.
type Condition struct{ Type, Status string }

// Evaluate returns why object is not ready, or "" if it is ready.
// An error means that object cannot become ready.
func (c Criteria) Evaluate(object map[string]any) (pendingReason string, err error) {
	readsStatus := c.Rollout || len(c.Conditions) > 0 ||
		slices.ContainsFunc(c.Fields, func(field Field) bool { return field.path.HasPrefix(fieldpath.New("status")) })
	if readsStatus && isStale(object, object["status"]) {
		return describeUnobservedGeneration(object), nil
	}
	var reasons []string
	if c.Rollout {
		reason, err := evaluateRollout(object)
		if err != nil {
			return "", err
		}
		reasons = append(reasons, reason)
	}
	for _, field := range c.Fields {
		reasons = append(reasons, field.evaluate(object))
	}
	for _, condition := range c.Conditions {
		reasons = append(reasons, condition.evaluate(object))
	}
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; "), nil
}

// evaluate does not quote the value, which may be a secret.
func (f Field) evaluate(object map[string]any) string {
	found := f.path.Find(object)
	if len(found) == 0 {
		return fmt.Sprintf("%s is not set", f.path)
	}
	for _, v := range found {
		if text, isScalar := document.FormatScalar(v); f.pattern != nil && (!isScalar || !f.pattern.MatchString(text)) {
			return fmt.Sprintf("%s does not match %q", f.path, f.pattern)
		}
	}
	return ""
}

func (c Condition) evaluate(object map[string]any) string {
	found := findCondition(object, c.Type)
	switch status := getText(found, "status"); {
	case found == nil:
		return fmt.Sprintf("the condition %s is not reported", c.Type)
	case isStale(object, found):
		return fmt.Sprintf("the condition %s describes an earlier generation", c.Type)
	case !strings.EqualFold(status, c.Status):
		details := strings.TrimSpace(getText(found, "reason") + " " + getText(found, "message"))
		return strings.TrimSuffix(fmt.Sprintf("the condition %s is %s, not %s: %s", c.Type, status, c.Status, details), ": ")
	default:
		return ""
	}
}

// findCondition returns the last entry of conditionType, since some controllers keep a history.
func findCondition(object map[string]any, conditionType string) (last any) {
	for _, entry := range fieldpath.New("status", "conditions").AppendWildcard().Find(object) {
		if getText(entry, "type") == conditionType {
			last = entry
		}
	}
	return last
}

// isStale reports whether status, which may also be a condition, describes an earlier generation of object.
func isStale(object map[string]any, status any) bool {
	observed, isReported := getInteger(status, "observedGeneration")
	generation, _ := getInteger(object, "metadata", "generation")
	return isReported && observed < generation
}

func describeUnobservedGeneration(object map[string]any) string {
	return fmt.Sprintf("its controller has not yet observed generation %s", getText(object, "metadata", "generation"))
}

func getText(doc any, keys ...string) string {
	object, _ := doc.(jsonobject.Object)
	text, _ := document.FormatScalar(jsonobject.Get[any](object, keys...))
	return text
}

func getInteger(doc any, keys ...string) (int64, bool) {
	n, err := strconv.ParseInt(getText(doc, keys...), 10, 64)
	return n, err == nil
}

// CheckRollout returns an error unless kind has rollouts.
func CheckRollout(kind string) error {
	if kind == "Deployment" || kind == "DaemonSet" || kind == "StatefulSet" {
		return nil
	}
	return fmt.Errorf("only a Deployment, DaemonSet or StatefulSet has a rollout; for a %s, wait on fields or a condition", kind)
}

func evaluateRollout(object map[string]any) (string, error) {
	kind := getText(object, "kind")
	if err := CheckRollout(kind); err != nil {
		return "", err
	}
	if getText(object, "spec", "updateStrategy", "type") == "OnDelete" {
		return "", errors.New("the update strategy OnDelete has no rollout to wait for; wait on fields instead")
	}
	if _, isReported := getInteger(object, "status", "observedGeneration"); !isReported {
		return describeUnobservedGeneration(object), nil
	}
	getCount := func(field string) int64 {
		count, _ := getInteger(object, "status", field)
		return count
	}
	desired, _ := getInteger(object, "spec", "replicas")
	switch kind {
	case "DaemonSet":
		desired = getCount("desiredNumberScheduled")
		return describeMissingPods(getCount("updatedNumberScheduled"), getCount("numberAvailable"), desired, desired), nil
	case "StatefulSet":
		partition, _ := getInteger(object, "spec", "updateStrategy", "rollingUpdate", "partition")
		current, update := getText(object, "status", "currentRevision"), getText(object, "status", "updateRevision")
		if partition == 0 && current != "" && update != "" && current != update {
			return "the rollout has not reached revision " + update, nil
		}
		return describeMissingPods(getCount("updatedReplicas"), getCount("readyReplicas"), desired-partition, desired), nil
	}
	if progress := findCondition(object, "Progressing"); getText(progress, "reason") == "ProgressDeadlineExceeded" {
		return "", fmt.Errorf("the rollout exceeded its progress deadline: %s", getText(progress, "message"))
	}
	if oldCount := getCount("replicas") - getCount("updatedReplicas"); oldCount > 0 {
		return fmt.Sprintf("the rollout has %d old pods left", oldCount), nil
	}
	return describeMissingPods(getCount("updatedReplicas"), getCount("availableReplicas"), desired, desired), nil
}

func describeMissingPods(updated, available, desiredUpdated, desiredAvailable int64) string {
	switch {
	case updated < desiredUpdated:
		return fmt.Sprintf("the rollout has updated %d of %d pods", updated, desiredUpdated)
	case available < desiredAvailable:
		return fmt.Sprintf("the rollout has %d of %d pods available", available, desiredAvailable)
	default:
		return ""
	}
}
