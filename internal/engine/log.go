package engine

import (
	"cmp"
	"context"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// diagnosticsKey is the context key of the current RPC's *diagnostics.
type diagnosticsKey struct{}

// isDebugLogEnabled reports whether the CLI shows a provider's debug messages. It treats an unknown level as TRACE.
func isDebugLogEnabled() bool {
	level := strings.ToUpper(cmp.Or(os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG"), "OFF"))
	return !slices.Contains([]string{"OFF", "ERROR", "WARN", "INFO"}, level)
}

// forwardLogs sends log/slog to terraform-plugin-log. Without it, slog discards debug messages unformatted.
func forwardLogs() {
	output := log.Writer()
	slog.SetDefault(slog.New(logHandler{}))
	log.SetOutput(output) // SetDefault also redirects package log, whose messages have no RPC.
}

// logHandler writes each record of an RPC at debug level, masked like that RPC's diagnostics.
type logHandler struct{ attrs []slog.Attr }

func (logHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{attrs: slices.Concat(h.attrs, attrs)}
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	diags, isInRPC := ctx.Value(diagnosticsKey{}).(*diagnostics)
	if !isInRPC {
		return nil // terraform-plugin-log has a logger only in the context of an RPC.
	}
	mask, fields := diags.newMasker(), map[string]any{}
	for _, attr := range slices.AppendSeq(slices.Clip(h.attrs), record.Attrs) {
		fields[attr.Key] = mask(attr.Value.Resolve().String())
	}
	tflog.Debug(ctx, mask(record.Message), fields)
	return nil
}
