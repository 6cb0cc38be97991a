// Bench measures Tiphys, the peers and the baseline through the real CLI, in a lab,
// and writes the figures into docs/performance.md. `make bench ARGS=-help`
// lists its options, and that page describes the method.
package main
