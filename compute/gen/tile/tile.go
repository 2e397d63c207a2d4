// Package tile describes the kernels of the matrix, element, fold, qr, screen and solve/vector
// packages, each once for all instruction sets, and writes them with the Go that chooses among them.
package tile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

var packages = map[string][]family{
	"matrix":  {conversions, misfits, swaps, transposes, genotypes},
	"element": {maps, spreads, rowSums, finites, censuses, philoxes, normals, fractions},
	"fold":    {momentsAcross, momentsAlong, extremes, skips, sifts, markings, columnPeaks, blockSorts, blockMerges, exchanges},
	"qr":      {dots, updates},
	"screen":  {weighings, roundings, lineDots, lineDistances, prefetchings, boundings, hitLists},

	"solve/vector": {columnDots, combinations, crossings, symmetrics, entrywise, peaks, poleSums, poleRows, poleProducts},
}

// family is a set of kernels with the same parameters, behind one Go function that takes
// the keys, which choose a kernel, and then the parameters, and reports whether it had a
// kernel to run. It calls them by name, since what is passed to a func value cannot stay on the stack.
type family struct {
	name         string
	keys, params string // as Go declares them
	// narrow is set if AVX-512 runs the AVX2 kernels, because wider ones would be no faster.
	narrow  bool
	kernels func(add adder, level simd.Level)
}

// adder takes a kernel, with a name that is unique in its family and the Go for each of its keys.
type adder func(name string, body func(*kernel), keys ...string)

// Files is the kernels and their Go, for each package and architecture.
func Files() (files []asm.File) {
	for name, families := range packages {
		for arch, levels := range map[string][]simd.Level{"amd64": {simd.AVX512, simd.AVX2}, "arm64": {simd.NEON}, "other": nil} {
			var u unit
			for _, f := range families {
				u.add(f, levels)
			}
			base, build := name+"/vector_"+arch, "!purego"
			if levels == nil {
				build = "!(amd64 || arm64) || purego"
			} else {
				files = append(files, asm.File{Path: base + ".s", Build: build, Text: "#include \"textflag.h\"\n\n" + u.pool.Text() + u.assembly.String()})
			}
			files = append(files, asm.File{Path: base + ".go", Build: build, Text: u.source(path.Base(name))})
		}
	}
	return files
}

// unit is the code of one package for one architecture.
type unit struct {
	pool                           isa.Pool
	assembly, choosers, prototypes strings.Builder
}

// choice is a call, and the value that each key must have for it.
type choice struct {
	keys []string
	call string
}

func (u *unit) add(f family, levels []simd.Level) {
	var choices []choice
	params := parse(f.params)
	for _, level := range levels {
		served := "simd." + strings.ToUpper(level.String())
		switch {
		case f.narrow && level == simd.AVX512:
			continue
		case f.narrow && level == simd.AVX2:
			served += ", simd.AVX512"
		}
		f.kernels(func(name string, body func(*kernel), keys ...string) {
			name = f.name + name + strings.ToUpper(level.String())
			k := &kernel{Machine: isa.New(level, name, params.bytes, &u.pool), params: params}
			body(k)
			u.assembly.WriteString(k.Finish())
			fmt.Fprintf(&u.prototypes, "\n//go:noescape\nfunc %s(%s)\n", name, f.params)
			choices = append(choices, choice{append([]string{served}, keys...), name + "(" + strings.Join(params.names, ", ") + ")"})
		}, level)
	}
	fmt.Fprintf(&u.choosers, "\nfunc %sVector(%s) bool {\n%sreturn false\n}\n",
		f.name, strings.TrimPrefix(f.keys+", "+f.params, ", "), switches(append([]string{"simd.Best"}, parse(f.keys).names...), choices))
}

// switches makes the choices with a switch on each key in turn.
func switches(keys []string, choices []choice) string {
	switch {
	case len(choices) == 0:
		return ""
	case len(keys) == 0:
		return choices[0].call + "\nreturn true\n"
	}
	text, seen := "switch "+keys[0]+" {\n", []string{}
	for _, c := range choices {
		if slices.Contains(seen, c.keys[0]) {
			continue
		}
		var rest []choice
		for _, other := range choices {
			if other.keys[0] == c.keys[0] {
				rest = append(rest, choice{other.keys[1:], other.call})
			}
		}
		text, seen = text+"case "+c.keys[0]+":\n"+switches(keys[1:], rest), append(seen, c.keys[0])
	}
	return text + "}\n"
}

func (u *unit) source(name string) string {
	code, imports := u.choosers.String()+u.prototypes.String(), ""
	code = strings.ReplaceAll(code, name+".", "")
	for _, used := range []string{"matrix", "simd"} {
		if strings.Contains(code, used+".") {
			imports += fmt.Sprintf("%q\n", "github.com/gemmbatch/gemmbatch/compute/"+used)
		}
	}
	if imports != "" {
		imports = "import (\n" + imports + ")\n"
	}
	return "package " + name + "\n\n" + imports + code
}

// parameters places a list of Go parameters. Each is a word, or a simd.Lines of two.
type parameters struct {
	names   []string
	offsets map[string]int
	bytes   int
}

func parse(list string) parameters {
	p := parameters{offsets: map[string]int{}}
	placed := 0
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, goType, typed := strings.Cut(strings.TrimSpace(field), " ")
		for p.names = append(p.names, name); typed && placed < len(p.names); placed++ {
			p.offsets[p.names[placed]] = p.bytes
			if p.bytes += 8; goType == "simd.Lines" {
				p.bytes += 8
			}
		}
	}
	return p
}

const f32, f64 = matrix.Float32, matrix.Float64

var floats = []matrix.DType{f32, f64}

// title is a name of NumPy's, such as less_equal or int8, as a word in a Go name.
func title(name string) (word string) {
	for part := range strings.SplitSeq(strings.Replace(name, "bfloat", "b_float", 1), "_") {
		word += strings.ToUpper(part[:1]) + part[1:]
	}
	return word
}

// typeKey is the Go for a type.
func typeKey(t matrix.DType) string { return "matrix." + title(t.String()) }

// forTypes is the kernels of a family whose only key is the type.
func forTypes(body func(*kernel, matrix.DType), types ...matrix.DType) func(adder, simd.Level) {
	return func(add adder, _ simd.Level) {
		for _, t := range types {
			add(title(t.String()), func(k *kernel) { body(k, t) }, typeKey(t))
		}
	}
}

// only is the kernel of a family without keys.
func only(body func(*kernel)) func(adder, simd.Level) {
	return func(add adder, _ simd.Level) { add("", body) }
}
