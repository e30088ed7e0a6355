// Exarch is a terminal coding agent whose one tool is a typed, sandboxed shell.
package main

import (
	"os"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/cli"
)

func main() {
	exarch.Init()
	os.Exit(cli.Main(os.Args))
}
