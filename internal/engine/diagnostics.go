package engine

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/redact"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// diagnostics collects the errors and warnings of one RPC, and the secrets to mask in its output.
type diagnostics struct {
	typeName   string
	list       []*tfprotov6.Diagnostic
	listPublic func() []string // optional; set before the RPC sends a request

	// mu guards secretSources, which any goroutine of the RPC reads when it logs.
	mu sync.Mutex
	// secretSources are called only if there is output to mask.
	secretSources []func() []string
}

// Warn adds a warning. The RPC continues.
func (d *diagnostics) Warn(summary, detail string) {
	d.list = append(d.list, &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityWarning, Summary: summary, Detail: detail})
}

// Redact masks secrets in the output of this RPC, in addition to the values of sensitive fields.
func (d *diagnostics) Redact(secrets ...string) {
	d.addSecretSource(func() []string { return secrets })
}

func (d *diagnostics) redactValue(fields schema.Fields, v schema.Value) {
	d.addSecretSource(func() []string { return fields.ListSecrets(v) })
}

func (d *diagnostics) addSecretSource(listSecrets func() []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.secretSources = append(d.secretSources, listSecrets)
}

// multiError is several errors, each of which gets its own diagnostic.
type multiError []error

func (e multiError) Error() string { return errors.Join(e...).Error() }

func (d *diagnostics) addError(operationName string, err error) {
	if errs, ok := errors.AsType[multiError](err); ok {
		for _, err := range errs {
			d.addError(operationName, err)
		}
		return
	}
	diagnostic := &tfprotov6.Diagnostic{
		Severity: tfprotov6.DiagnosticSeverityError,
		Summary:  "Cannot " + operationName + " " + d.typeName,
		Detail:   err.Error(),
	}
	if invalid, ok := errors.AsType[*schema.AttributeError](err); ok && len(invalid.Path) > 0 {
		diagnostic.Summary, diagnostic.Attribute = "Invalid "+invalid.Path.String(), tftypes.NewAttributePathWithSteps(invalid.Path)
	}
	if exists, ok := errors.AsType[*ExistsError](err); ok {
		diagnostic.Summary, diagnostic.Detail = "The "+exists.Error(), exists.formatRemediation(d.typeName)
	}
	switch {
	case errors.Is(err, schema.ErrInternal), errors.Is(err, concurrent.ErrPanic):
		diagnostic.Summary = "Internal error in " + d.typeName
	case errors.Is(err, context.Canceled):
		diagnostic.Summary = "Interrupted: cannot " + operationName + " " + d.typeName
	}
	d.list = append(d.list, diagnostic)
}

// newMasker returns a function that masks the secrets known so far in a message.
func (d *diagnostics) newMasker() func(string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var secrets, public []string
	for _, listSecrets := range d.secretSources {
		secrets = append(secrets, listSecrets()...)
	}
	if d.listPublic != nil {
		public = d.listPublic()
	}
	masker := redact.NewMasker(secrets, public...)
	// The protocol rejects invalid UTF-8, which a proxy's error page may contain.
	return func(text string) string { return strings.ToValidUTF8(redact.MaskText(masker.Replace(text)), "?") }
}

func (d *diagnostics) toProtocol() []*tfprotov6.Diagnostic {
	if len(d.list) == 0 {
		return nil
	}
	mask := d.newMasker()
	for _, diagnostic := range d.list {
		diagnostic.Summary, diagnostic.Detail = mask(diagnostic.Summary), mask(diagnostic.Detail)
	}
	return d.list
}
