package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// The limits are well above the largest bundles of CRDs.
const (
	// MaxBytes bounds a stream, and separately the text that its aliases repeat.
	MaxBytes = 32 << 20
	// MaxDepth bounds the nesting of mappings and sequences.
	MaxDepth = 200
	// MaxValues bounds the number of values in a stream, and therefore the memory use.
	MaxValues = 1_000_000
	// MaxAliasedValues bounds the number of values that a stream's aliases repeat.
	MaxAliasedValues = 250_000
)

var errTooManyValues = fmt.Errorf("the text exceeds the limit of %d values; split it", MaxValues)

// DecodeManifests returns the manifests of a YAML stream, and skips empty documents.
// A number is an int64 if that represents it exactly, and otherwise a json.Number.
func DecodeManifests(text string) ([]jsonobject.Object, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the text has %d bytes, and the limit is %d MiB; split it", len(text), MaxBytes>>20)
	}
	// Concatenated files can have a byte order mark at the start of a line.
	reader := &documentReader{text: strings.NewReader(strings.ReplaceAll(text, "\n\ufeff", "\n"))}
	stream := yaml.NewDecoder(reader)
	d := decoder{numbers: map[string]any{}}
	var manifests []jsonobject.Object
	for {
		var document yaml.Node
		reader.separatorCount = 0
		err := stream.Decode(&document)
		switch {
		case reader.isOverLimit():
			return nil, errTooManyValues
		case errors.Is(err, io.EOF):
			return manifests, nil
		case err != nil:
			return nil, fmt.Errorf("the text is not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), suggestFix(text))
		}
		root := document.Content[0]
		value, err := d.decodeNode(root, position{})
		if err != nil {
			return nil, err
		}
		manifest, isObject := value.(jsonobject.Object)
		if value == nil || isObject && len(manifest) == 0 {
			continue
		}
		if err := checkManifest(manifest); err != nil {
			return nil, fmt.Errorf("the document at line %d %w", root.Line, err)
		}
		manifests = append(manifests, manifest)
	}
}

// suggestFix returns a hint if text contains a common copy-and-paste error, which the parser does not name.
func suggestFix(text string) string {
	switch text = "\n" + text; {
	case strings.Contains(text, "\n```"):
		return "; remove the Markdown fence around it"
	case strings.Contains(text, "\n\t"):
		return "; a line is indented with a tab, and YAML needs spaces"
	case strings.Contains(text, "\u00a0"):
		return "; it contains a no-break space, which YAML does not count as a space"
	default:
		return ""
	}
}

// checkManifest returns an error without a subject, which the caller prefixes.
func checkManifest(manifest jsonobject.Object) error {
	if manifest == nil {
		return errors.New("is not a Kubernetes manifest: expected an object with apiVersion, kind and metadata")
	}
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		if _, ok := manifest[key]; !ok {
			return fmt.Errorf("is not a Kubernetes manifest: it has no %s", key)
		}
	}
	return nil
}

// decoder converts YAML nodes to JSON values, and enforces the limits over a whole stream.
type decoder struct {
	// numbers caches parseNumber, which is slow, by the text of a plain scalar.
	numbers           map[string]any
	valueCount        int
	aliasDepth        int
	aliasedValueCount int
	aliasedByteCount  int
}

func (d *decoder) decodeNode(node *yaml.Node, path position) (any, error) {
	if err := d.enforceLimits(node, path.depth); err != nil {
		return nil, err
	}
	d.valueCount++
	if d.valueCount > MaxValues {
		return nil, errTooManyValues
	}
	switch node.Kind {
	case yaml.AliasNode:
		d.aliasDepth++
		defer func() { d.aliasDepth-- }()
		return d.decodeNode(node.Alias, path)
	case yaml.MappingNode:
		return d.decodeMapping(node, path)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		itemPath := path.enterSequence()
		for i, item := range node.Content {
			var err error
			if items[i], err = d.decodeNode(item, itemPath); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		v, err := d.decodeScalar(node, path)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", node.Line, err)
		}
		return v, nil
	}
}

// enforceLimits counts node if it is inside an alias, and checks the depth and alias limits.
func (d *decoder) enforceLimits(node *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("line %d: values are nested deeper than the limit of %d levels, or an alias contains itself", node.Line, MaxDepth)
	}
	if d.aliasDepth > 0 {
		d.aliasedValueCount++
		d.aliasedByteCount += len(node.Value)
	}
	if d.aliasedValueCount > MaxAliasedValues || d.aliasedByteCount > MaxBytes {
		return fmt.Errorf("line %d: aliases expand beyond the limit of %d values or %d MiB", node.Line, MaxAliasedValues, MaxBytes>>20)
	}
	return nil
}

func (d *decoder) decodeMapping(node *yaml.Node, path position) (any, error) {
	members := make(jsonobject.Object, len(node.Content)/2)
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
			d.aliasedByteCount += len(key.Value)
		} else if err := d.enforceLimits(key, path.depth); err != nil {
			return nil, err
		}
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be a scalar; check for an unrendered template or a missing quote", key.Line)
		}
		if key.ShortTag() == "!!merge" {
			sources, err := d.decodeMergeSources(node.Content[i+1], path)
			if err != nil {
				return nil, err
			}
			merged = append(merged, sources...)
			continue
		}
		member, err := d.decodeNode(node.Content[i+1], path.enterMapping(key.Value))
		if err != nil {
			return nil, err
		}
		// The last value of a duplicate key is used, as in kubectl. At the root that would drop a manifest.
		if _, isDuplicate := members[key.Value]; isDuplicate && path.depth == 0 {
			return nil, fmt.Errorf("line %d: the key %q is repeated; is a --- missing between two documents?", key.Line, key.Value)
		}
		members[key.Value] = member
	}
	for _, source := range merged {
		object, isObject := source.(jsonobject.Object)
		if !isObject {
			return nil, fmt.Errorf("line %d: << takes a mapping or a sequence of mappings", node.Line)
		}
		for key, member := range object {
			if _, isSet := members[key]; !isSet {
				members[key] = member
			}
		}
	}
	return members, nil
}

// decodeMergeSources decodes the value of a "<<" key as part of the mapping at path.
func (d *decoder) decodeMergeSources(node *yaml.Node, path position) ([]any, error) {
	path.depth++
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	var sources []any
	for _, node := range nodes {
		source, err := d.decodeNode(node, path)
		if err != nil {
			return nil, err
		}
		if items, isSequence := source.([]any); isSequence { // an alias of a sequence
			sources = append(sources, items...)
		} else {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// documentReader fails when one document has more than MaxValues separators. The
// parser builds a document's whole tree, at about 200 bytes a value, before the
// decoder can count it. Each value but the first needs one of these characters.
type documentReader struct {
	text           io.Reader
	separatorCount int
}

func (r *documentReader) Read(buffer []byte) (int, error) {
	byteCount, err := r.text.Read(buffer)
	for _, character := range buffer[:byteCount] {
		if strings.IndexByte(",:-?[{", character) >= 0 {
			r.separatorCount++
		}
	}
	if r.isOverLimit() {
		return 0, io.ErrShortBuffer
	}
	return byteCount, err
}

func (r *documentReader) isOverLimit() bool { return r.separatorCount > MaxValues }
