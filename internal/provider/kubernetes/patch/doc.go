// Package patch implements the key resources, which manage single keys in the
// maps of an object that another client owns.
//
// They send merge patches and apply the ownership rules of server-side apply
// themselves. A real apply removes what its field manager applied before, so two
// resources with one manager would remove each other's keys.
package patch
