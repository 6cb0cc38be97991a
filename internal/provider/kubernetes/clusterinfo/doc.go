// Package clusterinfo implements the data sources that describe a cluster as a whole.
package clusterinfo
