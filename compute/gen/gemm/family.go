package gemm

import (
	"fmt"
	"slices"
	"strings"
)

// These mirror constants of package kernel.
const (
	dotRows     = 4
	spinVectors = 24
	pairedTurn  = 6
	pairedRow   = 544
)

// element is an operand type.
type element struct {
	name           string
	word, summands int
}

var (
	float32s = element{"Float32", 4, 1}
	float64s = element{"Float64", 8, 1}
	int8s    = element{"Int8", 4, 4}
	uint8s   = element{"Uint8", 4, 4}
	halves   = element{"Halved", 4, 2} // as in kernel.Halving
)

func (e element) isByte() bool { return e.summands == 4 }

// target is an instruction set.
type target struct {
	name, arch string
	vector     int   // bytes
	tileCols   []int // the widest tile of 1, 2, ... vectors that fits the registers
	paired     []pairedForm
	dotCols    int
	elements   []element
	assembler  func(target) assembler
}

// pairedForm is a kernel.Form, with the width of its tiles of 1, 2, ... vectors.
type pairedForm struct {
	name   string
	inRows bool
	cols   []int
}

var pairedForms = []pairedForm{{"Panels", false, []int{8, 8}}, {"Rows", true, []int{8, 8, 7, 5}}}

var (
	avx512 = target{"avx512", "amd64", 64, []int{12, 12, 8, 6}, pairedForms, 4, []element{float32s, float64s, int8s, uint8s}, newX86}
	avx2   = target{"avx2", "amd64", 32, []int{12, 6, 4}, nil, 2, []element{float32s, float64s, int8s, uint8s}, newX86}
	neon   = target{"neon", "arm64", 16, []int{8, 8, 8, 6}, nil, 4, []element{float32s, float64s}, newArm}
)

// assembler writes the functions that kernel.Family describes.
type assembler interface {
	tile(name string, e element, vectors, cols int, distance bool)
	dot(name string, e element, rows, cols int)
	deal(name string, e element)
	transpose(name string, e element)
	spin(name string, e element)
	text() ([]byte, error)
}

// pairer writes the functions that kernel.Pairing and kernel.Halving describe.
type pairer interface {
	pairedTile(name string, e element, vectors, cols int, inRows bool)
	pairedSpin(name string, e element)
	measure(name string, e element)
	scale(name string, e element)
	measureBytes(name string, e element)
	measureRows(name string, e element)
	scaleRows(name string, e element)
	narrow(name string, e element)
}

// emitFamilies assembles all of a target's functions and returns their Go source.
func emitFamilies(a assembler, t target) string {
	var tables, stubs strings.Builder
	elements := t.elements
	if t.paired != nil {
		elements = append(slices.Clip(elements), halves)
	}
	for _, e := range elements {
		family := t.name + e.name
		declare := func(suffix, parameter string) string {
			fmt.Fprintf(&stubs, "\n//go:noescape\nfunc %s%s(%s)\n", family, suffix, parameter)
			return family + suffix
		}
		row := func(kind string, emit func(string, element, int, int), height, widest int) {
			tables.WriteString("{")
			for cols := 1; cols <= widest; cols++ {
				name := declare(fmt.Sprintf("%s%dx%d", kind, height, cols), "args *Args")
				emit(name, e, height, cols)
				tables.WriteString(name + ",")
			}
			tables.WriteString("},\n")
		}
		field := func(kind string, emit func(string, element), parameter string) {
			name := declare(kind, parameter)
			emit(name, e)
			fmt.Fprintf(&tables, "%s: %s,\n", kind, name)
		}

		if e == halves {
			const tallest, cols = 3, 8
			fmt.Fprintf(&tables, "\nfunc %sHalving() *Halving {\nreturn &Halving{\nTiles: [][]func(*Args){\n", t.name)
			for v := 1; v <= tallest; v++ {
				row("Tile", func(name string, e element, vectors, cols int) { a.tile(name, e, vectors, cols, false) }, v, cols)
			}
			tables.WriteString("},\n")
			field("Deal", a.deal, "args *Move")
			field("Narrow", a.(pairer).narrow, "args *Move")
			tables.WriteString("}\n}\n")
			continue
		}
		fmt.Fprintf(&tables, "\nfunc %s(blocks Blocks) *Family {\nreturn &Family{\n", family)
		fmt.Fprintf(&tables, "Word: %d, Summands: %d, Lanes: %d, Blocks: blocks,\n", e.word, e.summands, t.vector/e.word)
		tiles := func(kind string, distance bool) {
			tables.WriteString(kind + "s: [][]func(*Args){\n")
			for i, widest := range t.widths(e) {
				row(kind, func(name string, e element, vectors, cols int) { a.tile(name, e, vectors, cols, distance) }, i+1, widest)
			}
			tables.WriteString("},\n")
		}
		if tiles("Tile", false); !e.isByte() {
			tiles("Distance", true)
			tables.WriteString("Dots: [2][]func(*Args){\n")
			row("Dot", a.dot, 1, t.dotCols)
			row("Dot", a.dot, dotRows, t.dotCols)
			tables.WriteString("},\n")
		}
		field("Deal", a.deal, "args *Move")
		field("Transpose", a.transpose, "args *Move")
		field("Spin", a.spin, "rounds int")
		tables.WriteString("}\n}\n")

		if t.paired != nil && e != int8s { // small bytes are the same with a sign or without
			emitPairing(a.(pairer), t, e, &tables, declare)
		}
	}
	return "package kernel\n" + tables.String() + stubs.String()
}

func emitPairing(a pairer, t target, e element, tables *strings.Builder, declare func(suffix, parameter string) string) {
	fmt.Fprintf(tables, "\nfunc %s%sPairing(depth, cache int) *Pairing {\nreturn &Pairing{\nDepth: depth, Cache: cache,\n", t.name, e.name)
	spin := declare("PairedSpin", "rounds int")
	a.pairedSpin(spin, e)
	fmt.Fprintf(tables, "Spin: %s,\n", spin)
	for _, form := range t.paired {
		if form.inRows && e.isByte() {
			continue
		}
		fmt.Fprintf(tables, "%s: Form{\nCols: %#v,\nTiles: []func(*Args){", form.name, form.cols)
		for i, cols := range form.cols {
			name := declare(fmt.Sprintf("Paired%s%dx%d", form.name, i+1, cols), "args *Args")
			a.pairedTile(name, e, i+1, cols, form.inRows)
			tables.WriteString(name + ",")
		}
		tables.WriteString("},\n")
		field := func(kind string, emit func(string, element)) {
			name := declare(kind+form.name, "args *Balance")
			emit(name, e)
			fmt.Fprintf(tables, "%s: %s,\n", kind, name)
		}
		switch {
		case e.isByte():
			field("Measure", a.measureBytes)
		case form.inRows:
			field("Measure", a.measureRows)
			field("Scale", a.scaleRows)
		default:
			field("Measure", a.measure)
			field("Scale", a.scale)
		}
		tables.WriteString("},\n")
	}
	tables.WriteString("}\n}\n")
}
