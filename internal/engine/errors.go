package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	// ErrNotFound is returned by Read, after it has confirmed a deletion, to remove the resource from state.
	ErrNotFound = errors.New("the object no longer exists")
	// ErrUnknownConfig is returned by Plan.Connect while the provider block contains unknowns.
	ErrUnknownConfig = errors.New("the provider block depends on values that are not known until apply; " +
		"add depends_on for what creates them, or apply that first with -target")
	// ErrUnknownUntilApply is returned by Open during a plan, if it depends on an object that the apply creates.
	ErrUnknownUntilApply = errors.New("it cannot be opened until apply")
)

// ExistsError is returned by Create for an object that already exists.
type ExistsError struct {
	// Object names the object in messages: `application "web"`.
	Object string
	// ImportID is empty if the resource cannot be imported.
	ImportID string
}

func (e *ExistsError) Error() string { return e.Object + " already exists" }

func (e *ExistsError) formatRemediation(resourceType string) string {
	if e.ImportID == "" {
		return "It was not modified. Delete it, or choose another name."
	}
	id := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(e.ImportID))
	return fmt.Sprintf("It was not modified. To manage it with this resource, import it:\n\n"+
		"  import {\n    to = %s.NAME\n    id = %s\n  }\n\nwhere NAME is this resource's name.", resourceType, id)
}
