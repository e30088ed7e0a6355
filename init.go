package exarch

import (
	"errors"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/policy/gocache"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/warden"
)

// initWasCalled says that this program can act as the sandbox's helpers.
var initWasCalled atomic.Bool

var errNoInit = errors.New("this program cannot start a sandbox; call exarch.Init first in main, and in TestMain")

// Init must be the first call in main, and in TestMain. The sandbox and background tasks start the program's own
// binary again as their helpers. In such a process Init does the helper's work and exits.
func Init() {
	warden.Main()
	container.Main()
	vm.Main()
	gocache.Main()
	helper.Main()
	initWasCalled.Store(true)
	hostMain()
	session.FinisherMain()
}
