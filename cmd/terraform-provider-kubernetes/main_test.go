package main

import (
	"testing"

	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func TestFieldModifiersAreValid(t *testing.T) { enginetest.LintProvider(t, kubernetes.Provider()) }

func TestDebugFlagPrintsReattachValue(t *testing.T) {
	enginetest.RequireDebugMode(t, main, "terraform.local/tiphys/kubernetes")
}
