package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Server is the part of the protocol that the engine serves.
type Server interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

type server[C any] struct {
	provider       *Provider[C]
	getDataSources func() []*DataSource[C]
	config         atomic.Pointer[schema.Value]
	connection     concurrent.Cache[struct{}, C]
	objects        atomic.Pointer[objectRegistry]
	actions        runningActions

	// hasRefreshed is set by ReadResource, which the CLI calls only during a plan.
	hasRefreshed atomic.Bool
	// isApplying is set by ApplyResourceChange.
	isApplying           atomic.Bool
	unknownConfigWarning sync.Once
	// reportedWarnings is the set of the server's warnings that this run has shown.
	reportedWarnings sync.Map
}

// NewServer returns the server of provider for one run of the CLI.
func NewServer[C any](provider *Provider[C]) Server {
	return &server[C]{
		provider: provider,
		getDataSources: sync.OnceValue(func() []*DataSource[C] {
			if provider.DataSources == nil {
				return nil
			}
			return provider.DataSources()
		}),
	}
}

// handleRPC runs handle, and converts its error or panic and the server's warnings to diagnostics.
func (s *server[C]) handleRPC(ctx context.Context, operationName, typeName string, handle func(context.Context, *diagnostics) error) []*tfprotov6.Diagnostic {
	diags := &diagnostics{typeName: typeName}
	diags.redactValue(s.provider.Fields, s.getConfig())
	ctx, listWarnings := httptransport.CollectWarnings(context.WithValue(ctx, diagnosticsKey{}, diags))
	if err := concurrent.CatchPanic(func() error { return handle(ctx, diags) }); err != nil {
		diags.addError(operationName, err)
	}
	for _, text := range listWarnings() {
		// The text is in the summary, because the CLI shows only one of the warnings that share a summary.
		if _, isDuplicate := s.reportedWarnings.LoadOrStore(text, true); !isDuplicate {
			diags.Warn("The API server warns: "+text, "The warning is in the response to a request for "+typeName+".")
		}
	}
	return diags.toProtocol()
}

// handleTypeRPC is handleRPC for the element of types that is named typeName.
func (s *server[C]) handleTypeRPC[T interface{ getTypeName() string }](
	ctx context.Context, types []T, operationName, typeName string, handle func(context.Context, *diagnostics, T) error,
) []*tfprotov6.Diagnostic {
	return s.handleRPC(ctx, operationName, typeName, func(ctx context.Context, diags *diagnostics) error {
		i := slices.IndexFunc(types, func(t T) bool { return t.getTypeName() == typeName })
		if i < 0 {
			return fmt.Errorf("the Tiphys provider for %s does not support %s", s.provider.Name, typeName)
		}
		return handle(ctx, diags, types[i])
	})
}

func (r *Resource[C]) getTypeName() string   { return r.Name }
func (d *DataSource[C]) getTypeName() string { return d.Name }
func (e *Ephemeral[C]) getTypeName() string  { return e.Name }
func (a *Action[C]) getTypeName() string     { return a.Name }
func (f *Function) getTypeName() string      { return f.Name }
