package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// ErrInternal marks a bug in Tiphys, as opposed to invalid input.
var ErrInternal = errors.New("internal error in Tiphys; please report it")

// Path is the path of an attribute. Its zero value is the whole resource.
type Path []tftypes.AttributePathStep

// Attr returns the path of a top-level attribute.
func Attr(name string) Path { return Path{}.Attr(name) }

// Attr steps into an object.
func (p Path) Attr(name string) Path { return append(slices.Clip(p), tftypes.AttributeName(name)) }

// Index steps into a list or block.
func (p Path) Index(i int) Path { return append(slices.Clip(p), tftypes.ElementKeyInt(i)) }

// Key steps into a map.
func (p Path) Key(key string) Path { return append(slices.Clip(p), tftypes.ElementKeyString(key)) }

// String formats the path in HCL syntax.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch step := step.(type) {
		case tftypes.AttributeName:
			text.WriteString("." + string(step))
		case tftypes.ElementKeyInt:
			fmt.Fprintf(&text, "[%d]", step)
		case tftypes.ElementKeyString:
			fmt.Fprintf(&text, "[%q]", string(step))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Errorf returns an AttributeError for p. The message continues a sentence that begins with the path.
func (p Path) Errorf(format string, args ...any) error {
	return &AttributeError{Path: p, Err: fmt.Errorf(format, args...)}
}

// AttributeError is an error for which the CLI shows the attribute's source location.
type AttributeError struct {
	Path Path
	Err  error
}

func (e *AttributeError) Error() string {
	return strings.TrimSpace(e.Path.String() + " " + e.Err.Error())
}

func (e *AttributeError) Unwrap() error { return e.Err }
