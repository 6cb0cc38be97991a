// Command baseline-kubernetes serves the schema of the kubernetes provider and performs no operation.
package main

import (
	"log"

	"github.com/tiphys-tf/tiphys/bench/baseline"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func main() {
	if err := baseline.Serve("kubernetes", kubernetes.Provider); err != nil {
		log.Fatal(err)
	}
}
