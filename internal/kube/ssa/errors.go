package ssa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/kube"
)

// schemaMismatchError reports a manifest that contradicts the schema or the scope of its kind.
type schemaMismatchError struct {
	id  ID
	err error
	// dependsOnCRD is set if an update of the CRD could make the manifest valid.
	dependsOnCRD bool
}

func (e *schemaMismatchError) Error() string {
	return fmt.Sprintf("%s does not match the schema of %s:\n%v", e.id, e.id.APIVersion, e.err)
}

func isKindNotServed(err error) bool {
	_, isKindError := errors.AsType[*kube.KindError](err)
	return isKindError
}

// addRemediation appends the remedy to an ownership conflict or an immutable field error.
func addRemediation(err error) error {
	switch {
	case isOwnershipConflict(err):
		return fmt.Errorf("%w\n\nTo take these fields over, set force_conflicts = true in a field_manager block. To leave them to their manager, list them in ignore_fields", err)
	case hasCause(err, isImmutable):
		return fmt.Errorf("%w\n\nThe field is immutable. Undo the change, or recreate the object with -replace", err)
	default:
		return err
	}
}

func isOwnershipConflict(err error) bool {
	return hasCause(err, func(cause metav1.StatusCause) bool { return cause.Type == metav1.CauseTypeFieldManagerConflict })
}

// isImmutable matches the message, because the server has no cause type for it. It only selects warnings and remedies.
func isImmutable(cause metav1.StatusCause) bool {
	return slices.ContainsFunc([]string{"immutable", "may not change", "cannot change", "updates to"}, func(phrase string) bool {
		return strings.Contains(cause.Message, phrase)
	})
}

func hasCause(err error, matches func(metav1.StatusCause) bool) bool {
	status, ok := errors.AsType[*kube.StatusError](err)
	return ok && slices.ContainsFunc(status.Causes(), matches)
}
