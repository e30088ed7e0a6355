//go:build !unix

package crash

// There is no monitor without a Unix shell.
type monitor struct{}

func startMonitor(string) *monitor { return nil }

func (*monitor) say(string) {}
func (*monitor) stop()      {}
