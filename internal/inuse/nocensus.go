//go:build !linux

package inuse

import "github.com/exarch-go/exarch/internal/filestamp"

func writtenFiles(Processes) map[filestamp.ID]bool { return nil }
