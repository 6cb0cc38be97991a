package yamldoc

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// textFieldList names the string fields of the built-in kinds and of Argo CD, one
// per line, as KEY, PARENT.KEY or PARENT.* for a map. TestTextFields checks it
// against a cluster's OpenAPI documents, and prints the lines that it lacks.
//
//go:embed text_fields.txt
var textFieldList string

var getTextFields = sync.OnceValue(func() sets.Set[string] { return sets.New(strings.Fields(textFieldList)...) })

// conventionalTextKey matches the keys that are strings in other custom resources too.
var conventionalTextKey = regexp.MustCompile(`(^(version|tag|commit|id)|[a-z](Version|Tag|Commit|Id|ID))(s\[])?$`)

// position is the location of a value in its document. A provider function cannot read
// a cluster's OpenAPI schema, so the last two keys decide whether a field is a string.
type position struct {
	// parentKey and key end in "[]" for the items of a sequence.
	parentKey, key string
	depth          int
	// isFreeForm is set inside data that has no schema, such as Helm values.
	isFreeForm bool
}

func (p position) enterMapping(key string) position {
	switch p.key {
	case "valuesObject", "elements[]", "openAPIV3Schema", "input":
		p.isFreeForm = true
	case "values": // a map of strings only in an ApplicationSet's generators
		generators := []string{"clusterDecisionResource", "clusters", "git", "oci", "plugin", "pullRequest", "scmProvider"}
		p.isFreeForm = p.isFreeForm || !slices.Contains(generators, p.parentKey)
	}
	return position{parentKey: p.key, key: key, depth: p.depth + 1, isFreeForm: p.isFreeForm}
}

func (p position) enterSequence() position {
	p.key, p.depth = p.key+"[]", p.depth+1
	return p
}

func (p position) isTextField() bool {
	fields := getTextFields()
	return !p.isFreeForm && (fields.Has(p.key) || fields.Has(p.parentKey+"."+p.key) || fields.Has(p.parentKey+".*") && !strings.HasSuffix(p.key, "[]") ||
		conventionalTextKey.MatchString(p.key))
}
