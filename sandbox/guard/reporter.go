package guard

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A reporter sends one agent's events to [Options.Report].
type reporter struct {
	options *Options
	agent   string
}

// A remedy tells the user how to allow what was refused.
type remedy struct {
	text string
	flag world.Flag // set if the remedy is to start exarch with a flag
}

func flagRemedy(name, value string) remedy {
	return remedy{text: name + " " + value, flag: world.Flag{Name: name, Value: value}}
}

func (r reporter) report(event world.Event) {
	if r.options.Report != nil {
		event.Agent = r.agent
		r.options.Report(event)
	}
}

// subject words an effect as the subject of a sentence, such as "reading '/a'".
func subject(effect world.Effect) string {
	formats := [...]string{
		grant.Read:    "reading '%s'",
		grant.Write:   "writing '%s'",
		grant.Exec:    "command '%s'",
		grant.Chdir:   "changing directory to '%s'",
		grant.Connect: "connecting to '%s'",
		grant.Call:    "calling '%s'",
		grant.Detach:  "detaching '%s'",
		grant.Fetch:   "reaching the remote '%s'",
		grant.Push:    "pushing '%s'",
		grant.Env:     "reading the variable %s",
		grant.Outside: "running '%s' outside",
		grant.Tool:    "using %s",
	}
	return fmt.Sprintf(formats[effect.Kind], effect.Target)
}

// A refusal is all that there is to say about an effect that may not happen.
type refusal struct {
	effect      world.Effect
	detail      string // follows the word "denied"
	help        string // for the model
	remedy      remedy // for the user
	rule, layer string // empty unless the grant refused it
}

// denial returns what the model may be told.
func (r refusal) denial() *world.Denial {
	return &world.Denial{Effect: r.effect, Message: subject(r.effect) + " denied" + r.detail, Help: r.help}
}

// refused reports a refusal to the user, and returns it as an error for the model.
func (r reporter) refused(refusal refusal) *world.Denial {
	denial := refusal.denial()
	r.report(world.Event{
		Kind:    world.Denied,
		Effect:  refusal.effect,
		Message: denial.Message,
		Subject: subject(refusal.effect),
		Detail:  refusal.detail,
		Rule:    refusal.rule,
		Layer:   refusal.layer,
		Remedy:  refusal.remedy.text,
		Flag:    refusal.remedy.flag,
	})
	return denial
}

// cannotConfine refuses a program because there is no working sandbox to run it in.
func (r reporter) cannotConfine(name string, cause error) error {
	return r.refused(refusal{
		effect: world.Effect{Kind: grant.Exec, Target: name},
		detail: ": the grant cannot be enforced here: " + cause.Error(),
		help:   "no program can run until the user has seen to this; `exarch doctor` tells them how",
		remedy: remedy{text: "exarch doctor; or --sandbox external, if something else confines exarch"},
	})
}

// cannotProtect refuses a program because its changes to protected files could not be undone after a crash.
func (r reporter) cannotProtect(name string, cause error) error {
	return r.refused(refusal{
		effect: world.Effect{Kind: grant.Exec, Target: name},
		detail: ": " + cause.Error(),
		help:   "no program can run until the user has seen to this",
		remedy: remedy{text: "free some space there, or set XDG_STATE_HOME to a directory that you can write"},
	})
}

// quarantined reports changes that the watch undid, and returns what to tell the model.
func (r reporter) quarantined(changes []Change) (notes []string) {
	for _, change := range changes {
		r.report(world.Event{
			Kind:    world.Quarantined,
			Effect:  world.Effect{Kind: grant.Write, Target: change.Path},
			Message: change.String(),
			Rule:    runsLater,
			Remedy:  change.Remedy(),
		})
		note := change.String()
		if !strings.Contains(filepath.ToSlash(change.Path), "/.git/") {
			// After a pull, `git commit -a` would take back the change that was pulled.
			note += "; if git now shows it as changed, keep it out of your commits, and tell the user"
		}
		notes = append(notes, note)
	}
	return notes
}
