package yamldoc

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	// v2 is kubectl's emitter. v4 sorts keys and quotes multi-line text differently
	// even with its v2 defaults, which would change the output of manifest_encode.
	"go.yaml.in/yaml/v2"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// EncodeManifests encodes one manifest as a document, or a []any of manifests as documents
// that each start with a separator. A number is an int64, a float64 or a json.Number.
func EncodeManifests(value any) (string, error) {
	manifests, isSequence := value.([]any)
	if !isSequence {
		text, err := encodeManifest(value)
		if err != nil {
			return "", fmt.Errorf("the value %w", err)
		}
		return text, nil
	}
	var stream strings.Builder
	for index, manifest := range manifests {
		text, err := encodeManifest(manifest)
		if err != nil {
			return "", fmt.Errorf("item %d %w", index, err)
		}
		stream.WriteString("---\n" + text)
	}
	return stream.String(), nil
}

func encodeManifest(value any) (string, error) {
	manifest, _ := value.(jsonobject.Object)
	if err := checkManifest(manifest); err != nil {
		return "", err
	}
	var e encoder
	tree := e.convertValue(manifest, 0)
	if e.err != nil {
		return "", e.err
	}
	text, err := yaml.Marshal(tree)
	if err != nil {
		return "", fmt.Errorf("cannot be encoded as YAML: %w", err)
	}
	return strings.NewReplacer(e.replacements...).Replace(string(text)), nil
}

// encoder converts a JSON value to the input of the YAML emitter.
type encoder struct {
	replacements []string // pairs of a placeholder and its text
	err          error
}

// addPlaceholder returns a random string that is emitted in place of text, which the
// emitter would round or leave unquoted. prefix keeps the sort order of a key.
func (e *encoder) addPlaceholder(prefix, text string) string {
	placeholder := prefix + "x" + rand.Text()
	e.replacements = append(e.replacements, placeholder, text)
	return placeholder
}

func (e *encoder) convertString(text string) string {
	if text == "<<" { // unquoted, it is the merge key
		return e.addPlaceholder(text, strconv.Quote(text))
	}
	return text
}

func (e *encoder) convertValue(value any, depth int) any {
	if depth > MaxDepth {
		e.err = fmt.Errorf("is nested deeper than the limit of %d levels", MaxDepth)
		return nil
	}
	switch value := value.(type) {
	case string:
		return e.convertString(value)
	case float64, json.Number:
		return e.convertNumber(fmt.Sprint(value))
	case []any:
		items := make([]any, len(value))
		for index, item := range value {
			items[index] = e.convertValue(item, depth+1)
		}
		return items
	case jsonobject.Object:
		members := make(jsonobject.Object, len(value))
		for key, member := range value {
			members[e.convertString(key)] = e.convertValue(member, depth+1)
		}
		return members
	}
	return value
}

func (e *encoder) convertNumber(text string) any {
	number, _, err := big.ParseFloat(text, 0, precision, big.ToNearestEven)
	if err != nil {
		e.err = fmt.Errorf("contains an invalid number: %w", err)
		return nil
	}
	if integer, accuracy := number.Int64(); accuracy == big.Exact {
		return integer
	}
	rounded, _ := number.Float64()
	exact := number.Text('f', -1)
	// A fraction with more than maxDigits, such as 1/3, has no exact decimal representation.
	if len(exact) > maxDigits || !number.IsInt() && exact == strconv.FormatFloat(rounded, 'f', -1, 64) {
		return rounded
	}
	return e.addPlaceholder("", exact)
}
