package exarch_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/scripted"
)

// This embeds the agent, gives it a function, runs a task and reads its events. A scripted
// model and an empty home directory stand in for yours: leave out Env and Config to use your own.
// The program's main must start with exarch.Init().
func Example() {
	model := scripted.Start(scripted.Turns(
		scripted.Turn{Calls: []scripted.Call{scripted.Ral("ticket-title 7")}},
		scripted.Turn{Text: "It is about the login page."},
	))
	defer model.Close()
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)

	ticketTitle := ral.Function{
		Name: "ticket-title",
		Type: "Int -> String",
		Doc:  "ticket-title NUMBER: the title of a ticket in our tracker.",
		Run: func(_ *ral.Call, args []value.Value) (value.Value, error) {
			return value.String(fmt.Sprintf("#%d: Login is slow", args[0].(value.Int))), nil
		},
	}
	ctx := context.Background()
	setup, err := exarch.Resolve(ctx, exarch.Options{
		Dir:       home,
		Env:       []string{"HOME=" + home},
		Config:    model.Config(),
		Trust:     true,
		Functions: []ral.Function{ticketTitle},
	})
	if err != nil {
		log.Fatal(err)
	}
	session, err := setup.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := session.Run(ctx, exarch.Message{Text: "What is ticket 7 about?"}); err != nil {
		log.Fatal(err)
	}
	session.Close() // after which Events ends by itself

	for e := range session.Events(ctx, 0) {
		switch data := e.Data.(type) {
		case *event.Result:
			fmt.Printf("result: %q\n", data.Text)
		case *event.End:
			fmt.Println(data.Stop+":", data.Result)
		}
	}
	// Output:
	// result: "VALUE:\n#7: Login is slow\nEXIT: 0"
	// end_turn: It is about the login page.
}
