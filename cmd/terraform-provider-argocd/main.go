// Command terraform-provider-argocd is the Tiphys provider for Argo CD.
package main

import (
	"log"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/provider/argocd"
)

func main() {
	newServer := func() engine.Server { return engine.NewServer(argocd.Provider()) }
	if err := engine.Serve("terraform.local/tiphys/argocd", newServer); err != nil {
		log.Fatal(err)
	}
}
