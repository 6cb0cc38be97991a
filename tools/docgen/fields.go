package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// section describes the contents of one block or object.
type section struct {
	path   []string
	fields schema.Fields
	base   *section // an earlier section; if set, only the differences are described
}

func (s section) getName() string { return s.path[len(s.path)-1] }

func (s section) getTitle() string { return strings.Join(s.path, ".") }

func (s section) getAnchor() string { return "nested--" + strings.Join(s.path, "--") }

// sections are the sections of one page. A block that resembles an earlier one
// links to it, so that an ApplicationSet's template is described once.
type sections []section

// writeSchema traverses fields breadth first, so a block is described at its shortest path.
func writeSchema(out *strings.Builder, fields schema.Fields) error {
	if len(fields) == 0 {
		return nil
	}
	out.WriteString("\n## Schema\n")
	var errs []error
	all := sections{{fields: fields}}
	for i := 0; i < len(all); i++ { //nolint:intrange // writeTable appends to all
		if i > 0 {
			fmt.Fprintf(out, "\n<a id=%q></a>\n\n### `%s`\n", all[i].getAnchor(), all[i].getTitle())
		}
		errs = append(errs, all.writeTable(out, all[i]))
	}
	return errors.Join(errs...)
}

func (all *sections) writeTable(out *strings.Builder, s section) (err error) {
	getSortRank := func(f *schema.Field) int {
		info := f.Info()
		return slices.Index([]bool{isRequired(info), info.Optional, true}, true)
	}
	fields := slices.Clone(s.fields)
	if s.base != nil {
		fields = listChangedFields(s.base.fields, s.fields)
		fmt.Fprintf(out, "\nSame as [`%s`](#%s)", s.base.getTitle(), s.base.getAnchor())
		if names := listMissingNames(s.base.fields, s.fields); len(names) > 0 {
			fmt.Fprintf(out, ", without `%s`", strings.Join(names, "`, `"))
		}
		if len(fields) == 0 {
			out.WriteString(".\n")
			return nil
		}
		out.WriteString(", except for:\n")
	}
	slices.SortStableFunc(fields, func(a, b *schema.Field) int { return getSortRank(a) - getSortRank(b) })

	out.WriteString("\n| Name | Type | Usage | Description |\n|---|---|---|---|\n")
	for _, f := range fields {
		info := f.Info()
		inner := section{path: append(slices.Clone(s.path), info.Name), fields: info.Fields}
		if info.Doc == "" {
			err = errors.Join(err, fmt.Errorf("%s has no description", inner.getTitle()))
		}
		typeName, notes := formatType(info), listNotes(info)
		if len(info.Fields) > 0 {
			target, isAllOptional := all.findOrAdd(inner)
			typeName = fmt.Sprintf("[%s](#%s)", typeName, target.getAnchor())
			if isAllOptional {
				notes = append(notes, "All nested attributes are optional here.")
			}
		}
		description := strings.NewReplacer("|", `\|`, "\n", " ").Replace(strings.Join(notes, " "))
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", info.Name, typeName, formatUsage(info), description)
	}
	return err
}

// findOrAdd returns the section that describes s, adding s if none does. isAllOptional
// means that s differs from target only in having no required field.
func (all *sections) findOrAdd(s section) (target section, isAllOptional bool) {
	const minSharedFieldCount = 6
	maxChangeCount := len(s.fields) / 2
	for _, earlier := range (*all)[1:] {
		if haveSameDocumentation(earlier.fields, s.fields) {
			return earlier, false
		}
		if len(earlier.fields) == len(s.fields) && haveSameDocumentation(earlier.fields.TransformRecursively(makeOptional), s.fields) {
			return earlier, true
		}
		// Small blocks, such as a name and a value, resemble each other by coincidence.
		isCandidate := earlier.getName() == s.getName() || len(s.fields) >= minSharedFieldCount && len(s.fields) == len(earlier.fields)
		if !isCandidate {
			continue
		}
		// A block that both omits and changes fields is unrelated, and changes to changes are hard to read.
		changeCount := len(listChangedFields(earlier.fields, s.fields))
		if changeCount <= maxChangeCount && (changeCount == 0 || earlier.base == nil && listMissingNames(earlier.fields, s.fields) == nil) {
			s.base, maxChangeCount = &earlier, changeCount-1
		}
	}
	*all = append(*all, s)
	return s, false
}

func makeOptional(f *schema.Field) *schema.Field {
	if isRequired(f.Info()) {
		return f.ResetToOptional()
	}
	return f
}

// haveSameDocumentation reports whether a and b would be documented identically, at every depth.
func haveSameDocumentation(a, b schema.Fields) bool {
	return len(a) == len(b) && len(listChangedFields(a, b)) == 0
}

// listChangedFields returns those of fields that base lacks or documents differently.
func listChangedFields(base, fields schema.Fields) schema.Fields {
	return slices.DeleteFunc(slices.Clone(fields), func(f *schema.Field) bool {
		info := f.Info()
		match := base.Find(info.Name)
		if match == nil {
			return false
		}
		baseInfo := match.Info()
		return formatType(baseInfo) == formatType(info) && formatUsage(baseInfo) == formatUsage(info) &&
			slices.Equal(listNotes(baseInfo), listNotes(info)) && haveSameDocumentation(baseInfo.Fields, info.Fields)
	})
}

// listMissingNames returns the names that are in base but not in fields.
func listMissingNames(base, fields schema.Fields) (names []string) {
	for _, f := range base {
		if name := f.Info().Name; fields.Find(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

func isRequired(info schema.Info) bool { return info.Required || info.Block && info.MinItems > 0 }

func formatType(info schema.Info) string {
	switch {
	case !info.Block:
		return info.Type
	case info.Single || info.MaxItems == 1:
		return "block"
	case info.MaxItems > 1:
		return fmt.Sprintf("blocks, at most %d", info.MaxItems)
	}
	return "blocks"
}

func formatUsage(info schema.Info) string {
	usage := "read-only"
	if isRequired(info) {
		usage = "required"
	} else if info.Optional {
		usage = "optional"
	}
	if info.WriteOnly {
		return usage + ", write-only"
	} else if info.Sensitive {
		return usage + ", sensitive"
	}
	return usage
}

func listNotes(info schema.Info) []string {
	notes := []string{info.Doc}
	addNote := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	if len(info.Choices) == 0 && info.Elem != nil {
		info.Choices = info.Elem.Info().Choices
	}
	addNote(len(info.Choices) > 0, "One of `\""+strings.Join(info.Choices, "\"`, `\"")+"\"`.")
	addNote(info.Default != "", "Default: `"+info.Default+"`.")
	addNote(info.ForceNew, "A change replaces the resource.")
	addNote(info.Since != "", "Requires server version "+info.Since+" or later.")
	addNote(info.Deprecated != "", "**Deprecated.** "+info.Deprecated)
	return notes
}
