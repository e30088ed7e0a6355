package walk

import (
	"slices"
	"sync/atomic"
	"testing"
)

// children numbers a binary tree of size nodes from 1, level by level.
func children(node, size int) []int {
	return slices.DeleteFunc([]int{2 * node, 2*node + 1}, func(child int) bool { return child > size })
}

func TestBreadthFirstGoesLevelByLevel(t *testing.T) {
	var order []int
	BreadthFirst([]int{1}, func(node int) []int {
		order = append(order, node)
		return children(node, 100)
	})
	if len(order) != 100 || !slices.IsSorted(order) {
		t.Errorf("visited %v", order)
	}
}

func TestParallelVisitsEachItemOnce(t *testing.T) {
	const size = 5000
	var visits [size + 1]atomic.Int32
	Parallel([]int{1}, func(node int) []int {
		visits[node].Add(1)
		return children(node, size)
	})
	for node := 1; node <= size; node++ {
		if count := visits[node].Load(); count != 1 {
			t.Fatalf("%d was visited %d times", node, count)
		}
	}
}
