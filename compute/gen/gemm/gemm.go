// Package gemm writes the microkernels of compute/cpu/kernel. They use every register,
// so each instruction set lays out its own.
//
// The words are those of package kernel. A step adds one summand to every sum of a tile, a turn
// is the steps of one pass through an unrolled loop, and a word is an element of C.
package gemm

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
)

// Files is the assembly for each instruction set, and the Go that declares it.
func Files() (files []asm.File, _ error) {
	for _, t := range []target{avx512, avx2, neon} {
		a := t.assembler(t)
		declarations := emitFamilies(a, t)
		text, err := a.text()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
		base := "cpu/kernel/" + t.name + "_" + t.arch
		files = append(files,
			asm.File{Path: base + ".go", Build: "!purego", Text: declarations},
			asm.File{Path: base + ".s", Build: "!purego", Text: string(text)})
	}
	return files, nil
}
