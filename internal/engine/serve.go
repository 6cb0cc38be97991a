package engine

import (
	"flag"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
)

// Serve runs a plugin until the CLI stops it, or with the flag -debug until an interrupt. The CLI
// starts a plugin three to five times per command, so start-up time matters.
func Serve(address string, newServer func() Server) error {
	isDebug := flag.Bool("debug", false, "run until interrupted, and print the TF_REATTACH_PROVIDERS value that connects the CLI")
	flag.Parse()
	options := []tf6server.ServeOpt{tf6server.WithoutLogLocation()} // The location would always be logHandler.
	if *isDebug {
		options = append(options, tf6server.WithManagedDebug())
	} else {
		delayTermination()
	}
	if *isDebug || isDebugLogEnabled() {
		forwardLogs()
	}
	// By default terraform-plugin-go logs several lines per RPC, which the CLI parses and discards.
	if os.Getenv("TF_LOG")+os.Getenv("TF_LOG_PROVIDER")+os.Getenv("TF_LOG_SDK") == "" {
		if err := os.Setenv("TF_LOG_SDK", "OFF"); err != nil {
			return err
		}
	}
	// The heap is a few megabytes, which the default setting would collect many times per command.
	debug.SetGCPercent(200)
	getServer := sync.OnceValue(newServer)
	go getServer() // in parallel with the generation of go-plugin's TLS certificate
	return tf6server.Serve(address, func() tfprotov6.ProviderServer { return getServer() }, options...)
}

// delayTermination keeps the process alive for a minute after SIGTERM. A canceled
// CI job sends it to the whole process group, and the CLI then needs the results of
// the writes in progress for its state. go-plugin protects only against SIGINT.
func delayTermination() {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	go func() {
		<-terminated
		time.Sleep(time.Minute)
		os.Exit(1)
	}()
}
