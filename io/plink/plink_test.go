package plink

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var formats = []matio.Format{Format{}}

func lines(count int, line string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, line, i)
	}
	return text.String()
}

func fam(samples int) string  { return lines(samples, "f%d s%[1]d 0 0 1 -9\n") }
func bim(variants int) string { return lines(variants, "1\trs%d\t0\t%[1]d\tA\tG\n") }

// save writes a set, without a list that is empty, and returns its .bed.
func save(t testing.TB, bed []byte, fam, bim string) string {
	set := t.TempDir() + "/chr.1"
	for extension, text := range map[string]string{".bed": string(bed), ".fam": fam, ".bim": bim} {
		if text != "" {
			expect.NoError(t, os.WriteFile(set+extension, []byte(text), 0o644))
		}
	}
	return set + ".bed"
}

// randomCalls is a .bed, with rubbish in its padding, and what it stands for.
func randomCalls(rng *rand.Rand, samples, variants int) ([]byte, matrix.View) {
	bed := []byte("\x6c\x1b\x01")
	for range variants * ((samples + 3) / 4) {
		bed = append(bed, byte(rng.Uint32()))
	}
	return bed, simdtest.Set(matrix.New(matrix.Float32, samples, variants, matrix.RowMajor), func(sample, variant int) float64 {
		return [...]float64{2, math.NaN(), 1, 0}[bed[3+variant*((samples+3)/4)+sample/4]>>(sample%4*2)&3]
	})
}

func TestCallsAreCountsOfTheFirstAllele(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 1}, {5, 0}, {3, 50}, {1030, 600}, {40_001, 18}} {
		bed, want := randomCalls(rng, shape[0], shape[1])
		source, err := shards.Open([]string{save(t, bed, fam(shape[0]), bim(shape[1]*(shape[0]%2)))}, matio.Selection{}, formats)
		expect.NoError(t, err)
		formattest.Agrees(t, source, want)
	}
}

func TestMissingCannotBeACount(t *testing.T) {
	bed, want := randomCalls(rand.New(rand.NewPCG(1, 2)), 9, 9)
	paths, sel := []string{save(t, bed, fam(9), "")}, matio.Selection{}
	sel.Rules.Missing, _ = number.ParseMarker("-1")
	source, err := shards.Open(paths, sel, formats)
	expect.NoError(t, err)
	formattest.Agrees(t, source, want)
	sel.Rules.Missing, _ = number.ParseMarker("0")
	_, err = shards.Open(paths, sel, formats)
	expect.Error(t, err, paths[0], "0 is a count")
}

func TestIDsAreCarriedFromAFamAsPeopleSaveIt(t *testing.T) {
	bed, _ := randomCalls(rand.New(rand.NewPCG(1, 2)), 3, 2)
	paths := []string{save(t, bed, "\uFEFF#FID IID PAT MAT SEX PHENO\r\n007\t1 0 0 1 -9\r\n\r\n  F2   Zoë\u00a0B 0 0 2 1.5 7\nF2 3 0 0 0 NA", "")}
	for name, want := range map[string]string{"fid": "007F2F2", "iid": "1Zoë\u00a0B3"} {
		column, err := shards.OpenColumn(paths, name, matio.Selection{}, formats)
		expect.NoError(t, err)
		var got table.Cells
		if n, err := column.NewReader().Read(&got, 0, 3, math.MaxInt); err != nil || n != 3 || string(got.Data) != want || column.Header().Rows != 3 {
			t.Errorf("%s is %q in %d rows: %v", name, got.Data, n, err)
		}
		expect.NoError(t, column.Close())
	}
	_, err := shards.OpenColumn(paths, "IID", matio.Selection{}, formats)
	expect.Error(t, err, paths[0], "did you mean iid?")
	_, err = shards.Open(paths, matio.Selection{Columns: []string{"iid"}}, formats)
	expect.Error(t, err, paths[0], "does not hold numbers")
	_, err = shards.OpenColumn([]string{save(t, bed, "a \xe9 0 0 0 0", "")}, "iid", matio.Selection{}, formats)
	expect.Error(t, err, ".fam: line 1", "UTF-8")
	if _, err := (Format{}).OpenColumn(formattest.Input(paths[0], bed), "iid", matio.Selection{Memory: 1}); !errors.As(err, new(*matio.MemoryError)) {
		t.Errorf("too little memory gave %v", err)
	}
}

func TestSetsThatDisagreeAreRefused(t *testing.T) {
	bed, _ := randomCalls(rand.New(rand.NewPCG(1, 2)), 8, 3)
	pipe := save(t, bed, "", "")
	expect.NoError(t, syscall.Mkfifo(beside(pipe, ".fam"), 0o644))
	for path, words := range map[string]string{
		save(t, bed, "", bim(3)):                                 "chr.1.fam, which does not exist",
		save(t, bed, "\n", ""):                                   "no samples",
		save(t, bed, fam(9), bim(3)):                             "take 9 bytes, and it has 6",
		save(t, bed, fam(8), bim(4)):                             "4 variants",
		save(t, bed[:8], fam(8), ""):                             "cut short",
		save(t, bed[:2], fam(8), ""):                             "cut short",
		save(t, bed, fam(7)+"f7 s", ""):                          "line 8 has 2 columns",
		save(t, bed, fam(8), bim(2)+"1 rs"):                      "chr.1.bim: line 3",
		save(t, bed, strings.ReplaceAll(fam(8), "\n", "\r"), ""): "line feeds",
		save(t, bed, strings.Repeat("x", maxLineBytes+1), ""):    "16 MiB",
		save(t, []byte("\x6c\x1b\x00\x00\x00"), fam(2), bim(1)):  "plink2 --bfile",
		save(t, bed, fam(8), bim(2)+"1 rs 0 -7 A G"):             "line 3: the position -7 tells PLINK to ignore the variant",
		pipe: "not a regular file",
	} {
		_, err := shards.Open([]string{path}, matio.Selection{}, formats)
		expect.Error(t, err, path, words)
	}
}

func TestShardsMustShareTheirSamplesOrTheirVariants(t *testing.T) {
	bed, _ := randomCalls(rand.New(rand.NewPCG(1, 2)), 4, 2)
	first, otherSamples := save(t, bed, fam(4), bim(2)), save(t, bed, strings.Replace(fam(4), "s0", "s9", 1), bim(2))
	otherAllele := save(t, bed, strings.ReplaceAll(fam(4), " ", "\t"), strings.Replace(bim(2), "A\tG", "G\tA", 1))
	open := func(second string, sideBySide bool) error {
		source, err := shards.Open([]string{first, second}, matio.Selection{SideBySide: sideBySide}, formats)
		if err != nil {
			return err
		}
		return source.Close()
	}
	expect.NoError(t, open(otherSamples, false), open(otherAllele, true))
	expect.Error(t, open(otherSamples, true), first, otherSamples, "samples")
	expect.Error(t, open(otherAllele, false), first, otherAllele, "first allele", "axis: 1")
}

func FuzzOpen(f *testing.F) {
	bed, _ := randomCalls(rand.New(rand.NewPCG(1, 2)), 5, 2)
	f.Add(bed, fam(5), bim(2))
	f.Add(bed, fam(3), "")
	f.Fuzz(func(t *testing.T, bed []byte, fam, bim string) {
		input := formattest.Input(save(t, bed, fam, bim), bed)
		if formattest.Survives(t, Format{}, input, matio.Selection{}) == nil {
			_, _ = Format{}.OpenColumn(input, "iid", matio.Selection{})
		}
	})
}
