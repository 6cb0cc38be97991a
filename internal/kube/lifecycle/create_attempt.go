package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
)

// CreateAttempt describes a create request, so that a later read can determine
// whether an object is its result. It is stored in private state.
type CreateAttempt struct {
	// Start and End bound the time of the commit, on the client's clock.
	Start        time.Time `json:"start"`
	End          time.Time `json:"end"`
	FieldManager string    `json:"manager,omitempty"`
	// HasFields is set if the request had fields that managedFields records.
	HasFields bool `json:"fields,omitempty"`
}

// UnconfirmedCreateError reports a create that may have been committed. It does not
// wrap Err, because a cause such as kube.ErrExists is not the outcome.
type UnconfirmedCreateError struct {
	Ref     kube.Ref
	Attempt CreateAttempt
	Err     error
}

func (e *UnconfirmedCreateError) Error() string {
	return fmt.Sprintf("%s may have been created, so it is recorded in state until the next refresh determines that: %v", e.Ref, e.Err)
}

// hasCreated compares ages instead of timestamps, because the clocks of client
// and server may be skewed. The server truncates both of its times to seconds.
func (a CreateAttempt) hasCreated(live kube.Object, serverTime time.Time) bool {
	creationTime, err := time.Parse(time.RFC3339, jsonobject.GetString(live, "metadata", "creationTimestamp"))
	age := serverTime.Sub(creationTime)
	return err == nil && age <= time.Since(a.Start)+time.Second && age >= time.Since(a.End)-time.Second && a.matchesManager(live)
}

// hasManagedContent reports whether object has a value other than its type and name.
func hasManagedContent(object kube.Object) bool {
	isSet := func(value any) bool {
		members, isObject := value.(kube.Object)
		items, isList := value.([]any)
		return len(members)+len(items) > 0 || !isObject && !isList && value != nil
	}
	for key, value := range object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) && isSet(value) {
			return true
		}
	}
	return isSet(jsonobject.GetObject(object, "metadata")["labels"]) || isSet(jsonobject.GetObject(object, "metadata")["annotations"])
}

// containsSentEntries distinguishes concurrent creates under one field manager.
// It compares only string maps, which the server does not normalize.
func containsSentEntries(live, sent kube.Object) bool {
	for _, path := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"data"}} {
		for key, value := range jsonobject.GetObject(sent, path...) {
			if text, isString := value.(string); isString && jsonobject.GetString(jsonobject.GetObject(live, path...), key) != text {
				return false
			}
		}
	}
	return true
}

// matchesManager accepts an object without managedFields only if the request had no fields to record.
func (a CreateAttempt) matchesManager(live kube.Object) bool {
	if a.FieldManager == "" {
		return true
	}
	record, err := managedfields.Parse(live)
	if err != nil {
		return false
	}
	entries := slices.DeleteFunc(record.Entries, func(entry *managedfields.Entry) bool { return entry.Subresource != "" })
	return len(entries) == 0 && !a.HasFields || slices.ContainsFunc(entries, func(entry *managedfields.Entry) bool { return entry.Manager == a.FieldManager })
}
