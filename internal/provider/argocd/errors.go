package argocd

import (
	"errors"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
)

func replaceError(err, target, replacement error) error {
	if errors.Is(err, target) {
		return replacement
	}
	return err
}

// translateReadError makes the engine remove an object that was not found from state.
func translateReadError(err error) error {
	return replaceError(err, argocd.ErrNotFound, engine.ErrNotFound)
}

// translateCreateError makes the engine suggest importID for an object that already exists.
func translateCreateError(err error, object, importID string) error {
	return replaceError(err, argocd.ErrExists, &engine.ExistsError{Object: object, ImportID: importID})
}

func translateUpdateError(err error) error {
	return replaceError(err, argocd.ErrNotFound, errors.New("it was deleted after the plan was made; plan again to recreate it"))
}

// translateLookupError is for data sources and actions, which require the object to exist.
func translateLookupError(err error, kind, name string) error {
	return replaceError(err, argocd.ErrNotFound, fmt.Errorf("%s %q does not exist", kind, name))
}

// wrapObjectError is translateCreateError, and prefixes any other error with object.
func wrapObjectError(err error, object, importID string) error {
	if err == nil {
		return nil
	}
	return translateCreateError(fmt.Errorf("%s: %w", object, err), object, importID)
}

// checkExists converts the result of a read to whether the object exists.
func checkExists[T any](_ T, err error) (bool, error) { return err == nil, argocd.IgnoreNotFound(err) }

// checkAbsent converts the result of a read to whether the object is missing.
func checkAbsent[T any](_ T, err error) (bool, error) {
	return errors.Is(err, argocd.ErrNotFound), argocd.IgnoreNotFound(err)
}
