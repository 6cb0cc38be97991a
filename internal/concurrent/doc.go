// Package concurrent coordinates the requests of resources that are applied in
// parallel, and catches the panics of goroutines. Its zero values are ready for
// use, and every wait ends with its context.
package concurrent
