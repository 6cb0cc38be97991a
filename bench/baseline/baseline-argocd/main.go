// Command baseline-argocd serves the schema of the argocd provider and performs no operation.
package main

import (
	"log"

	"github.com/tiphys-tf/tiphys/bench/baseline"
	"github.com/tiphys-tf/tiphys/internal/provider/argocd"
)

func main() {
	if err := baseline.Serve("argocd", argocd.Provider); err != nil {
		log.Fatal(err)
	}
}
