package tui

import "github.com/exarch-go/exarch"

func (b *board) diff(exarch.TaskStatus)      {}
func (b *board) askToLand(exarch.TaskStatus) {}
