package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// Supported lists the instruction sets that this build can use on this processor, the best last.
func Supported() []Level {
	levels := []Level{Portable}
	switch x86 := cpu.X86; {
	case pureGo:
	case runtime.GOARCH == "arm64":
		levels = append(levels, NEON)
	case runtime.GOARCH == "amd64" && x86.HasAVX2 && x86.HasFMA:
		levels = append(levels, AVX2)
		if x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasBMI2 {
			levels = append(levels, AVX512)
		}
	}
	return levels
}
