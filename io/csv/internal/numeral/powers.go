package numeral

import (
	"math/big"
	"math/bits"
	"sync"
)

// Up to 19 digits times a power of ten in this range is a normal float64.
const leastPower, mostPower = -307, 288

// powers has the first 64 bits of each power of ten, rounded down.
type powers [mostPower - leastPower + 1]uint64

var powersOfTen = sync.OnceValue(func() *powers {
	var table powers
	top := func(n *big.Int) uint64 { return n.Rsh(n, uint(n.BitLen()-64)).Uint64() }
	power, large := big.NewInt(1), new(big.Int).Lsh(big.NewInt(1), 1100)
	for exponent := range -leastPower + 1 {
		if table[-exponent-leastPower] = top(new(big.Int).Quo(large, power)); exponent <= mostPower {
			table[exponent-leastPower] = top(new(big.Int).Lsh(power, 64))
		}
		power.Mul(power, big.NewInt(10))
	}
	return &table
})

// nearest is the bits of the float64 nearest to digits × 10^exponent, by the first step of
// Eisel and Lemire's method. The top 64 bits of the product are short by less than 2, which
// changes the rounding only next to a half. It gives up there, about once in 700 times.
func (p *powers) nearest(digits uint64, exponent int) (_ uint64, ok bool) {
	if digits == 0 || uint(exponent-leastPower) >= uint(len(p)) {
		return 0, digits == 0
	}
	up := bits.LeadingZeros64(digits)
	product, _ := bits.Mul64(digits<<(up&63), p[exponent-leastPower])
	full := product >> 63
	product >>= full        // now 53 bits to keep and 10 to drop
	const log2Of10 = 217706 // times 2^16
	// Adding the mantissa with its leading bit lets a carry from rounding reach the exponent.
	return uint64(exponent*log2Of10>>16-up+int(full)+1085)<<52 + (product+512)>>10, (product-511)&1023 > 1
}
