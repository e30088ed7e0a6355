package exarch

import (
	"github.com/exarch-go/exarch/internal/policy/gocache"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/warden"
)

// Init must be the first call in main, and in TestMain. The sandbox starts the program's own binary
// again as its helpers. In such a process Init does the helper's work and exits; otherwise it returns at once.
func Init() {
	warden.Main()
	container.Main()
	vm.Main()
	gocache.Main()
}
