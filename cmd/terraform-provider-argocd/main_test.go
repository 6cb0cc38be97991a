package main

import (
	"testing"

	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/argocd"
)

func TestFieldModifiersAreValid(t *testing.T) { enginetest.LintProvider(t, argocd.Provider()) }

func TestDebugFlagPrintsReattachValue(t *testing.T) {
	enginetest.RequireDebugMode(t, main, "terraform.local/tiphys/argocd")
}
