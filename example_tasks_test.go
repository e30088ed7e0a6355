package exarch_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/scripted"
)

// This hands a task off, waits for it, and lands it. The task runs in a process of its own, so the
// program could as well end after Start, and another could land it.
func ExampleTasks() {
	model := scripted.Start(scripted.Turns(
		scripted.Turn{Calls: []scripted.Call{scripted.Ral("echo hello > greeting")}},
		scripted.Turn{Text: "It is written."},
	))
	defer model.Close()
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	project := filepath.Join(home, "project")
	os.Mkdir(project, 0o777)

	ctx := context.Background()
	setup, err := exarch.Resolve(ctx, exarch.Options{
		Dir:    project,
		Env:    []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")},
		Config: model.Config(),
		Trust:  true,
		Verify: []string{"grep -q hello greeting"},
	})
	if err != nil {
		log.Fatal(err)
	}
	tasks := setup.Tasks()
	id, err := tasks.Start(ctx, exarch.TaskRequest{Message: exarch.Message{Text: "Write a greeting"}})
	if err != nil {
		log.Fatal(err)
	}
	status, err := tasks.Wait(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Name, status.State, status.Verification.Status, status.Files)

	landing, err := tasks.Land(ctx, id, exarch.LandOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(landing.Description)
	// Output:
	// write-greeting done passed [greeting]
	// Landed 1 file, verified with your files:
	//   greeting
}
