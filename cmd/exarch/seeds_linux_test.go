package main

import (
	"fmt"
	"os"
	"strconv"
	"testing"
)

// eachSeed runs a test side by side for the seeds that EXARCH_TEST_SEEDS gives, or else for the first count.
func eachSeed(t *testing.T, count int, test func(t *testing.T, seed int)) {
	first := 0
	fmt.Sscanf(os.Getenv("EXARCH_TEST_SEEDS"), "%d+%d", &first, &count)
	for seed := first; seed < first+count; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}
