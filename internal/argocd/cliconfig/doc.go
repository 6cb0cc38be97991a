// Package cliconfig reads the contexts in the argocd CLI's configuration file, and
// saves renewed tokens to it.
package cliconfig
