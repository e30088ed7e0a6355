package policy

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// openedFor marks a remembered answer that opens a path.
const openedFor = "programs"

// An opener asks the user about the paths that a rule keeps from programs. A kernel cannot stop to ask,
// so the question follows the failure of a program that seems to have needed one.
type opener struct {
	set *rules.Set // nil if there are no rules
	// project is where the work is done, and original the project for which answers are remembered.
	project, original string
	answers           Answers

	declined, explained sync.Map // by path
}

func newOpener(options Options, frame grant.Frame) *opener {
	original := cmp.Or(options.Copy.Original, frame.Project)
	return &opener{project: frame.Project, original: original, answers: AnswersOf(frame)}
}

// use gives the opener its rules, and opens what the user has opened for good.
func (o *opener) use(set *rules.Set) {
	o.set = set
	stored, _ := o.answers.List()
	for _, answer := range stored {
		if answer.By == openedFor && answer.Applies(o.original) {
			set.Open(answer.Effect.Target)
		}
	}
}

// BeforeRead asks about the path that an ask rule covers.
func (o *opener) BeforeRead(ctx context.Context, approver guard.Approver, real string) {
	o.set.Refresh()
	for _, path := range o.set.Paths() {
		if request, decision := o.refusal(path); grant.Within(real, path) && decision.Cause == grant.Closed {
			o.ask(ctx, approver, request, decision)
			return
		}
	}
}

// refusal returns the first of reading and writing that the rules refuse a program.
func (o *opener) refusal(path string) (request grant.Request, decision grant.Decision) {
	for _, kind := range []grant.Kind{grant.Read, grant.Write} {
		request = grant.Request{Kind: kind, Target: path}
		decision = o.set.Decide(request)
		if decision.Verdict == grant.Deny {
			break
		}
	}
	return request, decision
}

// AfterProgram offers what a failed program seems to have needed, and tells of a .env file that it went without.
func (o *opener) AfterProgram(ctx context.Context, approver guard.Approver, ended guard.Ended) (advice []guard.Advice) {
	if o.set == nil || !ended.Failed {
		return nil
	}
	// Whoever only wants to look at a denied file gets the rule's answer.
	onlyViews := rules.OnlyViews(ended.Argv)
	// Loaders of .env files and of packages take a refusal for an absence, and name no path.
	mayGuess := !phrase.Mentions(strings.ToLower(ended.Output), "permission denied", "resource busy", "read-only file")
	mayGuess = mayGuess && filepath.Base(ended.Argv[0]) != "git"
	for _, path := range o.set.Paths() {
		name := o.set.Show(path)
		isNamed := namesFile(ended.Output, filepath.Base(path))
		isPackages := derived.PackageTree(name) == name
		if !isNamed && !(mayGuess && (isPackages || (isLoadedByTests(name) && seemsToMiss(ended, path)))) {
			continue
		}
		request, decision := o.refusal(path)
		isUnread := request.Kind == grant.Read
		isNeeded := !onlyViews && ((isUnread && isRealEnv(name)) || isForTools(name))
		isWorthAsking := isNamed || (isPackages && isUnread)
		switch {
		case decision.Verdict != grant.Deny || (!isNeeded && decision.Cause != grant.Closed):
		case isWorthAsking && o.ask(ctx, approver, request, decision):
			return append(advice, guard.Advice{Note: "the user has now opened " + name + " to programs: run it again"})
		case isNeeded && (isNamed || isUnread) && !o.wasExplained(path):
			mayGuess = false
			advice = append(advice, guard.Advice{
				Note: fmt.Sprintf("%s in %s keeps %s from programs, tests too. If that is why this failed, "+
					"only the user can open it", decision.Rule, decision.Layer, name),
				Flag: world.Flag{Name: "--open", Value: name},
			})
		}
	}
	return advice
}

// namesFile reports whether a file's name stands in some output, and not as part of a longer one.
func namesFile(output, name string) bool {
	if !strings.Contains(output, name) {
		return false
	}
	isOutsideName := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("/'\"`‘’:,;()[]<>", r) }
	isName := func(word string) bool { return strings.TrimRight(word, ".") == name }
	return strings.Contains(name, " ") || slices.ContainsFunc(strings.FieldsFunc(output, isOutsideName), isName)
}

func (o *opener) wasExplained(path string) bool {
	_, was := o.explained.LoadOrStore(path, true)
	return was
}

// isLoadedByTests reports whether a .env file is one that tests load, often without a word if they cannot.
func isLoadedByTests(name string) bool {
	return slices.Contains([]string{".env", ".env.local", ".env.test", ".env.test.local"}, filepath.Base(name))
}

// seemsToMiss reports whether there is any sign that a program failed for want of a .env file that it does not name.
func seemsToMiss(ended guard.Ended, path string) bool {
	speaksOfSettings := phrase.Mentions(strings.ToLower(ended.Output), "environment variable", "env var", "dotenv",
		"is not set", "must be set", "not configured", "improperlyconfigured", "missing config", "missing env")
	if speaksOfSettings || rules.RunsTests(ended.Argv) {
		return true
	}
	isOutsideName := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(ended.Output, isOutsideName)
	return slices.ContainsFunc(secret.NamesIn(path), func(name string) bool { return slices.Contains(words, name) })
}

// isRealEnv reports whether a path is a .env file, and not the template for one.
func isRealEnv(name string) bool {
	return rules.IsSecrets(name) && !phrase.Mentions(filepath.Base(name), "example", "sample", "template")
}

// isForTools reports whether a path is one that builds and package managers work on.
// Rules about those are written to spare the model, and not because they are secret.
func isForTools(name string) bool {
	base := filepath.Base(name)
	isLock := strings.HasSuffix(base, ".lock") || strings.Contains(base, "-lock.") || base == "go.sum"
	return base == ".git" || name == "/etc" || isLock || derived.InOutput(name)
}

// ask reports whether the user has opened a path. Only a person can open what a rule denies.
func (o *opener) ask(ctx context.Context, approver guard.Approver, request grant.Request, d grant.Decision) bool {
	path := request.Target
	if _, wasDeclined := o.declined.Load(path); wasDeclined || approver == nil {
		return false
	}
	item := world.Item{
		Effect: world.Effect{Kind: request.Kind, Target: path},
		By:     openedFor,
		Reason: d.Rule + " in " + d.Layer + " keeps it closed; a yes opens it for the rest of the session at least",
	}
	if rules.IsSecrets(path) {
		item.Reason += ", with its values redacted"
	}
	if grant.Within(path, o.project) {
		item.Effect.Target = o.original + path[len(o.project):]
	}
	if !approver.Approve(ctx, world.Question{Items: []world.Item{item}, ByHand: d.Cause != grant.Closed}) {
		if ctx.Err() == nil && guard.AsksUser(approver) {
			o.declined.Store(path, true)
		}
		return false
	}
	o.set.Open(path)
	return true
}
