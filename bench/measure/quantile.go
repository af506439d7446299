package measure

import (
	"cmp"
	"math"
	"slices"
)

// Quantile returns the least of the values that a share of them, above 0 and up to 1, does not exceed. There must be some.
func Quantile[T cmp.Ordered](values []T, share float64) T {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(share*float64(len(values))))-1]
}

// Median returns the median of one figure over some runs.
func Median[Run any, T cmp.Ordered](runs []Run, figure func(Run) T) T {
	var values []T
	for _, run := range runs {
		values = append(values, figure(run))
	}
	return Quantile(values, 0.5)
}
