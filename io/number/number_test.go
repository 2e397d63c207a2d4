package number

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// store lays out integers as type t does.
func store(t Type, integers ...string) (stored []byte) {
	for _, text := range integers {
		n, _ := new(big.Int).SetString(text, 10)
		b := n.Mod(n, rangeOf(t)).FillBytes(make([]byte, t.Size()))
		slices.Reverse(b)
		stored = append(stored, b...)
	}
	return stored
}

func marker(t *testing.T, text string) *Marker {
	t.Helper()
	m, err := ParseMarker(text)
	expect.NoError(t, err)
	return m
}

func TestDecimalsReadAsTheirTextDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		size, scale := uint8(4<<rng.IntN(4)), rng.IntN(40)-3
		n := new(big.Int)
		for range 4 {
			n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(rng.Uint64()))
		}
		n.Rsh(n, uint(257-8*int(size)+rng.IntN(8*int(size))))
		if size >= 16 && scale >= 0 && scale < 20 && rng.IntN(2) == 0 {
			// Halfway between two floats, or the least step to either side.
			n.SetUint64(1<<53|rng.Uint64()>>11|1).Mul(n, powerOfTen(scale).Num()).Add(n, big.NewInt(int64(rng.IntN(3)-1)))
		}
		if rng.IntN(2) == 0 {
			n.Neg(n)
		}
		decimal, got := Decimal(size, int8(scale)), []float64{0}
		want, err := strconv.ParseFloat(n.String()+"e"+strconv.Itoa(-scale), 64)
		expect.NoError(t, err)
		if refused := (Rules{Round: true}).For(decimal).Convert(got, store(decimal, n.String())); refused != nil || got[0] != want {
			t.Fatalf("%s as %s reads as %v, want %v", n, decimal, got[0], want)
		}
	}
}

func TestMarkersAndLongIntegers(t *testing.T) {
	const (
		least, whole, above = "-9223372036854775808", "9007199254740992", "9007199254740993"
		least128, most128   = "-170141183460469231731687303715884105728", "340282366920938463463374607431768211455"
	)
	type texts = []string
	nan, int64s := math.NaN(), Of(matrix.Int64)
	for _, c := range []struct {
		stored  Type
		missing string
		round   bool
		values  texts
		want    []float64
		refused string
	}{
		{stored: int64s, values: texts{whole, "-" + whole, "3"}, want: []float64{0x1p53, -0x1p53, 3}},
		{stored: int64s, values: texts{"1", above, least}, refused: above},
		{stored: int64s, values: texts{"1", "-" + above}, refused: "-" + above},
		{stored: int64s, missing: "-1", values: texts{"-1", least}, refused: least},
		{stored: int64s, missing: "-1.0", values: texts{"-1", "1"}, want: []float64{nan, 1}},
		{stored: int64s, missing: "010", values: texts{"8", "10"}, want: []float64{8, nan}},
		{stored: int64s, missing: least, values: texts{least, "5"}, want: []float64{nan, 5}},
		{stored: int64s, missing: "-9.223372036854776e18", values: texts{least}, want: []float64{nan}},
		{stored: int64s, missing: least, round: true, values: texts{least, "-9223372036854775807"}, want: []float64{nan, -0x1p63}},
		{stored: int64s, missing: above, values: texts{whole, above}, want: []float64{0x1p53, nan}},
		{stored: int64s, missing: above, values: texts{whole}, want: []float64{0x1p53}},
		{stored: int64s, missing: whole, round: true, values: texts{whole, above}, want: []float64{nan, 0x1p53}},
		{stored: Of(matrix.Uint64), missing: "18446744073709551615", values: texts{"18446744073709551615", "18446744073709551614"}, refused: "18446744073709551614"},
		{stored: Of(matrix.Uint64), missing: "-1", values: texts{"0", "18446744073709551615"}, refused: "18446744073709551615"},
		{stored: Int128, missing: least128, values: texts{least128, "-" + whole}, want: []float64{nan, -0x1p53}},
		{stored: Int128, values: texts{"0", "-" + above}, refused: "-" + above},
		{stored: Int128, round: true, values: texts{least128}, want: []float64{-0x1p127}},
		{stored: Uint128, values: texts{"0", most128}, refused: most128},
		{stored: Uint128, round: true, values: texts{most128}, want: []float64{0x1p128}},
		{stored: Decimal(32, 0), values: texts{whole, most128 + "0"}, refused: most128 + "0"},
		{stored: Decimal(4, -9), values: texts{"1", "10000000"}, refused: "10000000000000000"},
		{stored: Decimal(16, 18), missing: "-9999.9", values: texts{"-9999900000000000000000", "-9999900000000000000001"}, want: []float64{nan, -9999.9}},
		{stored: Decimal(4, 1), missing: "0.25", values: texts{"2", "3"}, want: []float64{0.2, 0.3}},
	} {
		rules := Rules{Round: c.round}
		if c.missing != "" {
			rules.Missing = marker(t, c.missing)
		}
		got := make([]float64, len(c.values))
		err := rules.For(c.stored).Convert(got, store(c.stored, c.values...))
		if c.refused != "" {
			if err == nil || err.Value != c.refused || err.Col != 1 || !math.IsInf(got[1], 1) {
				t.Errorf("%+v gave %v, %v", c, got, err)
			}
		} else if err != nil || slices.Compare(got, c.want) != 0 {
			t.Errorf("%+v gave %v, %v", c, got, err)
		}
	}
}

func TestAMarkerMustFitSomeType(t *testing.T) {
	expect.NoError(t, marker(t, "-1").Check([]Type{Of(matrix.Int8), Of(matrix.Uint64)}), marker(t, "inf").Check([]Type{Int128, Of(matrix.Float16)}))
	expect.Error(t, marker(t, "0.5").Check([]Type{Of(matrix.Int64), Int128}), "0.5", "int128")
	expect.Error(t, marker(t, "9223372036854775808").Check([]Type{Of(matrix.Int64)}), "int64")
	expect.Error(t, marker(t, "-9999.99").Check([]Type{Decimal(16, 1)}), "-9999.99", "decimal128")
}
