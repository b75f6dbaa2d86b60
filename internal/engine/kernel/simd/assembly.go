//go:build !purego

package simd

const pureGo = false
