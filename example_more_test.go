package exarch_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/scripted"
)

// emptyProject returns options for a new project and home directory, and a function that removes both.
func emptyProject(model *scripted.Server) (options exarch.Options, remove func()) {
	home, _ := os.MkdirTemp("", "example")
	project := filepath.Join(home, "project")
	os.Mkdir(project, 0o755)
	options = exarch.Options{Dir: project, Env: []string{"HOME=" + home}, Config: model.Config()}
	return options, func() { os.RemoveAll(home) }
}

// A front end asks for trust once, shows the reply as it is written, and can take the task back.
func ExampleSession_Watch() {
	model := scripted.Start(scripted.Turns(
		scripted.Turn{Calls: []scripted.Call{scripted.Ral("echo hello > greeting.txt")}},
		scripted.Turn{Text: "I wrote the greeting.\n"},
	))
	defer model.Close()
	options, remove := emptyProject(model)
	defer remove()

	ctx := context.Background()
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		log.Fatal(err)
	}
	if question := setup.TrustQuestion(); question != nil {
		fmt.Println("trusting", filepath.Base(question.Root))
		if err := setup.Trust(ctx, exarch.Decision{Level: exarch.TrustFull}); err != nil {
			log.Fatal(err)
		}
	}
	session, err := setup.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	watcher := session.Watch(0, func(e event.Event) {
		switch data := e.Data.(type) {
		case *event.Change:
			fmt.Println("changed", data.Path)
		case *event.Draft:
			fmt.Print(data.Text)
		}
	})
	if _, err := session.Run(ctx, exarch.Message{Text: "Write a greeting."}); err != nil {
		log.Fatal(err)
	}
	watcher.CatchUp(ctx)

	outcome, err := session.Undo(ctx, exarch.UndoOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("undid", outcome.Files[0].Path)
	// Output:
	// trusting project
	// changed greeting.txt
	// I wrote the greeting.
	// undid greeting.txt
}

// A program with a model loop of its own can use the sandboxed tool alone.
func ExampleSetup_Tool() {
	model := scripted.Start(scripted.Turns())
	defer model.Close()
	options, remove := emptyProject(model)
	defer remove()

	ctx := context.Background()
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		log.Fatal(err)
	}
	tool, err := setup.Tool(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer tool.Close()

	result, err := tool.Call(ctx, `{"command": "sum [1, 2, 3]"}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tool.Describe().Name, "gave", result.Text)
	// Output:
	// ral gave VALUE:
	// 6
	// EXIT: 0
}
