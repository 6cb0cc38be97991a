// Command terraform-provider-kubernetes is the Tiphys provider for Kubernetes.
package main

import (
	"log"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func main() {
	newServer := func() engine.Server { return engine.NewServer(kubernetes.Provider()) }
	if err := engine.Serve("terraform.local/tiphys/kubernetes", newServer); err != nil {
		log.Fatal(err)
	}
}
