// Package round fits sizes to whole numbers of a unit. Sizes are not negative,
// and units are positive.
package round

// DivUp is the number of units that cover n.
func DivUp[N int | int64](n, unit N) N { return (n + unit - 1) / unit }

// Up is the least multiple of unit that is not below n.
func Up[N int | int64](n, unit N) N { return DivUp(n, unit) * unit }

// Down is the greatest multiple of unit that is not above n.
func Down[N int | int64](n, unit N) N { return n - n%unit }
