// Package exarch embeds the exarch coding agent in a Go program. The exarch command's terminal,
// headless runs, editor protocol and benchmarks all use this package, and nothing below it.
//
// Call [Init] first in main. Then [Resolve] some [Options] into a [Setup], open a [Session], and run tasks:
//
//	setup, err := exarch.Resolve(ctx, exarch.Options{Dir: project, Trust: true})
//	…
//	session, err := setup.Open(ctx)
//	…
//	defer session.Close()
//	end, err := session.Run(ctx, exarch.Message{Text: "Fix the failing test"})
//
// A session gets everything that the command's would: the user's config, the sandbox, the spending
// limits, verification, checkpoints and a record. All that happens in it is an [event.Event], which
// [Session.Events] and [Session.Watch] deliver. Secrets are redacted from events, questions and errors.
//
// Nothing here changes the process's environment, directory or signals, unless [Options.WipeEnv] asks for it.
package exarch
