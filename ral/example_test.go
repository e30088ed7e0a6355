package ral_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

func Example() {
	// guard.None allows no files and no programs. guard.Own is the user's own authority.
	shell := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	defer shell.Close()
	shell.Define(ral.Function{
		Name: "greet",
		Type: "[name: String, loud?: Bool] -> String",
		Doc:  "Makes a greeting.",
		Run: func(_ *ral.Call, args []value.Value) (value.Value, error) {
			options := args[0].(*value.Map)
			greeting := "hello, " + string(value.Field[value.String](options, "name"))
			if value.Field[value.Bool](options, "loud") {
				greeting = strings.ToUpper(greeting)
			}
			return value.String(greeting), nil
		},
	})
	run := func(shell *ral.Shell, source string) {
		result := shell.Run(context.Background(), ral.Unit{Name: "example", Source: source, Stdout: os.Stdout})
		if result.Err != nil {
			headline, _, _ := strings.Cut(result.Err.Error(), "\n")
			fmt.Println(headline)
		}
	}
	run(shell, "let names = [world, you]")
	run(shell.Fork(), "let names = [fork]; echo !{greet [name: $names[0], loud: true]}")
	run(shell, "for $names { |name| echo !{greet [name: $name]} }")
	run(shell, "echo never printed; greet [nmae: x]")
	// Output:
	// HELLO, FORK
	// hello, world
	// hello, you
	// [T0020] Error: unknown field: `nmae`
}
