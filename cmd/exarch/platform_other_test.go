//go:build !linux

package main

func platformCommands() map[string]func() { return nil }
