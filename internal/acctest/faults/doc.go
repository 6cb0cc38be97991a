// Package faults injects network faults between a client and a real server: an HTTP
// [Proxy] records requests and makes them fail, and a TCP [Relay] adds latency.
package faults
