//go:build purego

package simd

// The purego build tag leaves out all assembly.
const pureGo = true
