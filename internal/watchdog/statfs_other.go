//go:build !linux && !darwin

package watchdog

// Disks are watched only on the systems that have a sandbox.

func read(string) reading { return reading{} }

func deviceOf(string) (device uint64, canFill bool, err error) { return 0, false, nil }
