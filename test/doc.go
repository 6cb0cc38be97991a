// Package test contains the tests that run the real CLI with both providers.
// Its subdirectories test one provider each, and the state of earlier releases.
package test
