package numeral

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// padded is a line as a cursor gives it, with digits beyond its end.
func padded(text string) []byte {
	return []byte(text + "\n" + strings.Repeat("7", line.Padding-1))[:len(text)]
}

func scanOne(n Notation, cell string) (x float64, read bool) {
	s, values := NewScanner(n, ';'), make([]float64, 1)
	count, next := s.Scan(values, padded(cell), 0)
	return values[0], count == 1 && next == len(cell)+1
}

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	rng, n := rand.New(rand.NewPCG(1, 2)), Notation{Point: '.'}
	usual := func() float64 { return rng.NormFloat64() * math.Pow10(rng.IntN(8)-3) }
	for name, c := range map[string]struct {
		text    func() string
		scanned float64 // the least part that the scanner must read itself
	}{
		"shortest": {func() string { return strconv.FormatFloat(usual(), 'f', -1, 64) }, 0.99},
		"savetxt":  {func() string { return fmt.Sprintf("%.18e", usual()) }, 0.99},
		"rounded":  {func() string { return fmt.Sprintf(`"%.*f"`, rng.IntN(9), usual()) }, 0.99},
		"any bits": {func() string { return fmt.Sprintf("%.*E", rng.IntN(18), math.Float64frombits(rng.Uint64()&^(1<<52))) }, 0.9},
		"long":     {func() string { return fmt.Sprintf("%.*f", 15+rng.IntN(20), usual()) }, 0},
		"near a half": {func() string {
			x := usual()
			half := new(big.Float).SetPrec(64).SetFloat64(x)
			return half.Add(half, big.NewFloat((math.Nextafter(x, 2*x)-x)/2)).Text('e', 16+rng.IntN(3))
		}, 0},
		"a half": {func() string { return fmt.Sprintf("%d.5", 1<<52+rng.Int64N(1<<52)) }, 0},
	} {
		const trials = 50_000
		scanned := 0
		for range trials {
			text := c.text()
			bare := strings.Trim(text, `"`)
			want, _ := strconv.ParseFloat(bare, 64)
			got, read := scanOne(n, text)
			if slow, _ := n.Parse([]byte(bare)); !same(slow, want) || read && !same(got, want) {
				t.Fatalf("%s: %s is scanned as %v and parsed as %v, want %v", name, text, got, slow, want)
			}
			if read {
				scanned++
			}
		}
		if float64(scanned) < c.scanned*trials {
			t.Errorf("%s: only %d of %d were scanned", name, scanned, trials)
		}
	}
}

func TestCellsAsPeopleWriteThem(t *testing.T) {
	nan, point, comma := math.NaN(), Notation{NA: "?"}.With('.'), Notation{}.With(',')
	for _, c := range []struct {
		notation Notation
		kind     Kind
		cells    map[string]float64
	}{
		{point, Integer, map[string]float64{"0": 0, "  -12  ": -12, "9007199254740992": 1 << 53, "-0": math.Copysign(0, -1)}},
		{point, Padded, map[string]float64{"007": 7}},
		{point, Long, map[string]float64{"9007199254740993": 1 << 53, "-1,000,000,000,000,000,000,000": -1e21}},
		{point, Real, map[string]float64{
			"+1": 1, "1.": 1, ".5": 0.5, "−2.5": -2.5, "1.5D+02": 150, "1e999": math.Inf(1), "-Inf": math.Inf(-1), "4.9e-324": 5e-324,
			"1,234.5": 1234.5, "12,34,567": 1234567, "1'000.5": 1000.5, "1\u00a0000": 1000, "9007199254740993.0": 1 << 53,
		}},
		{comma, Real, map[string]float64{"1,5": 1.5, "1.234,5": 1234.5, "1.234": 1234, "1 234,5": 1234.5, "1\xa0234": 1234, "-1,5E-3": -0.0015}},
		{point, Bool, map[string]float64{"TRUE": 1, "False": 0}},
		{point, Empty, map[string]float64{"": nan, "\t": nan}},
		{point, Missing, map[string]float64{"NA": nan, "nan": nan, "#N/A": nan, "?": nan}},
		{point, Word, map[string]float64{
			"-": nan, ".": nan, "1e": nan, "1e+": nan, "e5": nan, "0x10": nan, "1_000": nan, "1,5": nan, "0,123": nan, "1,2345": nan,
			"12d3": nan, "1.2.3": nan, "--1": nan, "1 2": nan, "2024-01-02": nan,
		}},
		{comma, Word, map[string]float64{"1.5": nan, "1,": nan, "31.01.2024": nan}},
		{Notation{}, Word, map[string]float64{"1.234": nan, "1,234": nan}},
	} {
		for cell, want := range c.cells {
			if x, kind := c.notation.Parse([]byte(cell)); kind != c.kind || !same(x, want) {
				t.Errorf("%q is %v of kind %d, want %v of kind %d", cell, x, kind, want, c.kind)
			}
		}
	}
}

func TestDressedNumbers(t *testing.T) {
	for want, cells := range map[bool][]string{
		true:  {"12%", "$1,200", "1.200,50 €", "(0.5)", "0.5-", "<0.01", "3 kg", "1.5kg", "EUR 1.50", "１．５", "1,5", `="007"`, "np.float64(1.5)", "[0.5]", "7:0.5", "\xa312.50"},
		false: {"S12", "12B", "Room 12", "2024-01-02", "10:30", "10:30:01.5", "v1.2", "1.2.3", "-", "12 Main Street"},
	} {
		for _, cell := range cells {
			if (Notation{}).Dressed([]byte(cell)) != want {
				t.Errorf("%q: want %t", cell, want)
			}
		}
	}
}

// FuzzScanner holds the scanner to what Parse does.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{"-1.5e-3", `"0.000012345678901234567"`, "123456789012345678901", "1,5", "0,", " ", `""`, "1e5", "0.0000000000000000000000001"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, comma bool) {
		n := Notation{Point: '.'}
		if comma {
			n = n.With(',')
		}
		got, read := scanOne(n, text)
		cell, _ := line.Syntax{Delimiter: ';'}.Cell([]byte(text), 0)
		if want, kind := n.Parse(cell.Text); read && (!same(got, want) || kind == Word || kind == Long) {
			t.Errorf("%q is scanned as %v, and parsed as %v of kind %d", text, got, want, kind)
		}
	})
}

func BenchmarkScanner(b *testing.B) {
	for _, format := range []string{"%v", "%.4f", "%.18e", "%.0f"} {
		rng, cells := rand.New(rand.NewPCG(1, 2)), make([]string, 100_000)
		for i := range cells {
			if x := rng.NormFloat64(); format[len(format)-1] == 'f' {
				cells[i] = fmt.Sprintf(format, 100*x)
			} else {
				cells[i] = fmt.Sprintf(format, x)
			}
		}
		text, values, s := padded(strings.Join(cells, ",")), make([]float64, len(cells)), NewScanner(Notation{Point: '.'}, ',')
		b.Run(format, func(b *testing.B) {
			for b.SetBytes(int64(len(text))); b.Loop(); {
				for done, at := 0, 0; done < len(values); done++ {
					n, next := s.Scan(values[done:], text, at)
					if done += n; done < len(values) {
						at = next + len(cells[done]) + 1
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(cells)), "ns/cell")
		})
	}
}
