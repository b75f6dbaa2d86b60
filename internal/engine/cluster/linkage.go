// Package cluster groups items by their similarity.
package cluster
