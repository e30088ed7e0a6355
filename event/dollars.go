package event

import (
	"fmt"
	"math"
)

// Dollars writes a cost with enough digits to tell a small one from nothing.
func Dollars(amount float64) string {
	cents := amount * 100
	isWholeCents := math.Abs(cents-math.Round(cents)) <= 0.005
	if amount < 1 && !isWholeCents {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}
