package httptransport

import (
	"context"
	"net/http"
	"slices"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// kubernetesWarningCode is the only code that client-go's rest.WarningLogger shows. Caches send others.
const kubernetesWarningCode = 299

type warningsKey struct{}

type warnings struct {
	mu    sync.Mutex
	texts []string
}

// CollectWarnings returns a context in which the clients of NewClient record
// Kubernetes' Warning headers, and a function that lists their distinct texts.
func CollectWarnings(ctx context.Context) (_ context.Context, listWarnings func() []string) {
	collected := &warnings{}
	return context.WithValue(ctx, warningsKey{}, collected), func() []string {
		collected.mu.Lock()
		defer collected.mu.Unlock()
		return slices.Clone(collected.texts)
	}
}

func recordWarnings(ctx context.Context, header http.Header) {
	collected, isCollecting := ctx.Value(warningsKey{}).(*warnings)
	if !isCollecting {
		return
	}
	parsed, _ := utilnet.ParseWarningHeaders(header.Values("Warning")) // A malformed header is skipped.
	collected.mu.Lock()
	defer collected.mu.Unlock()
	for _, warning := range parsed {
		if warning.Code == kubernetesWarningCode && !slices.Contains(collected.texts, warning.Text) {
			collected.texts = append(collected.texts, warning.Text)
		}
	}
}
