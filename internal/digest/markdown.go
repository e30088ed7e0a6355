package digest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/screen"
)

const (
	// maxPage is within the 65,536 characters that GitHub allows a pull request's text.
	maxPage = 60_000
	// maxItems is how long a list may be, if the page has room.
	maxItems = 64
	// proseForItem is how many characters of prose a block may have for each item that a list may have.
	proseForItem = 100
	maxName      = 300
	proseWidth   = 100
)

// Markdown returns the report as a page that can be a pull request's text. Whatever a user, a model, a test or a
// file's name says is in a code span or block, where it is neither markup nor a mention. Long lists are cut.
func (r *Report) Markdown() string {
	for items := maxItems; ; items /= 2 {
		p := page{items: items}
		p.write(r)
		if p.out.Len() <= maxPage || items == 1 {
			return strings.TrimSpace(p.out.String()) + "\n"
		}
	}
}

type page struct {
	out strings.Builder
	// items is how many a list may have.
	items int
}

// block takes only exarch's own words, and what has been through code or quote.
func (p *page) block(format string, args ...any) { fmt.Fprintf(&p.out, format+"\n\n", args...) }

func code(name string) string { return screen.Code(clip(name, maxName)) }

func clip(text string, length int) string {
	if start := fmt.Sprintf("%.*s", length, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// quote wraps its lines, since a code block scrolls sideways.
func (p *page) quote(text string) {
	text = screen.ForTerminal(clip(strings.TrimSpace(text), p.items*proseForItem))
	p.block("%s", screen.Fenced("text", ansi.Wordwrap(text, proseWidth, "")))
}

// list writes nothing if it has no items. line gives the markdown of one.
func list[T any](p *page, title string, items []T, line func(T) string) {
	if len(items) == 0 {
		return
	}
	if title != "" {
		p.block("%s:", title)
	}
	shown := min(len(items), p.items)
	for _, item := range items[:shown] {
		p.out.WriteString("- " + line(item) + "\n")
	}
	if shown < len(items) {
		fmt.Fprintf(&p.out, "- and %d more\n", len(items)-shown)
	}
	p.out.WriteString("\n")
}

func (p *page) write(r *Report) {
	p.block("%s", verdictSentence(r.Verification.Status))
	if len(r.Tasks) > 0 {
		p.ending(r.Tasks[len(r.Tasks)-1].Stop)
	}
	p.asked(r)
	if len(r.Concerns) > 0 {
		p.block("## Look at these first")
	}
	for _, concern := range r.Concerns {
		list(p, concern.Title, concern.Items, code)
	}
	p.block("## What changed")
	if len(r.Files) == 0 {
		p.block("No file.")
	}
	list(p, "", r.Files, fileLine)
	p.evidence(r)
	p.accounts(r.Tasks)
	p.cost(r)
}

func verdictSentence(status string) string {
	switch status {
	case event.Passed:
		return "**Verification passed.**"
	case event.Failed:
		return "**Verification failed.**"
	case event.NoNewFailures:
		return "**No new failures were found.** The tests or commands that fail had failed before this work."
	case event.NeedsReview:
		return "**Needs review.** Nothing newly fails, but this is not a plain pass."
	}
	return "**Not verified.** No task ended with a verdict on the files as they were left."
}

func (p *page) ending(stop event.Stop) {
	switch stop {
	case event.StopDone, event.StopNeedsReview, event.StopUnverified:
	case "":
		p.block("**The last task has not ended.**")
	default:
		p.block("**The last task was cut short:** %s.", code(string(stop)))
	}
}

func (p *page) asked(r *Report) {
	p.block("## What was asked")
	var messages []string
	for _, t := range r.Tasks {
		messages = append(messages, t.Asked...)
	}
	shown := min(len(messages), p.items)
	for _, message := range messages[:shown] {
		p.quote(message)
	}
	switch {
	case len(messages) == 0:
		p.block("Nothing that is still in effect.")
	case shown < len(messages):
		p.block("And %d more.", len(messages)-shown)
	}
	if r.TakenBack > 0 {
		p.block("Left out, as undone or rewound: %s.", phrase.Count(r.TakenBack, "task"))
	}
}

func fileLine(file File) string {
	line := code(file.Path)
	if file.Change == Added || file.Change == Removed {
		line += " " + file.Change
	}
	if file.Insertions+file.Deletions > 0 {
		line += fmt.Sprintf(" +%d −%d", file.Insertions, file.Deletions)
	}
	return line
}

func (p *page) evidence(r *Report) {
	v := r.Verification
	if len(r.Runs) == 0 {
		return
	}
	p.block("## Evidence")
	list(p, "exarch ran these itself", r.Runs, runLine)
	list(p, "Not run, since the change cannot reach them", v.Unaffected, code)
	list(p, "Failed before, and pass now", v.Fixed, code)
	list(p, "Failed before, and still fail", v.AlreadyFailing, code)
	list(p, "New tests", v.NewTests, newTestLine)
}

func runLine(run Run) string {
	line := code(run.Command) + " passed"
	if run.Status != 0 {
		line = fmt.Sprintf("%s failed with status %d", code(run.Command), run.Status)
	}
	if tests := run.Tests; tests != nil {
		var counts []string
		add := func(count int, noun, outcome string) {
			if count > 0 {
				counts = append(counts, phrase.Count(count, noun)+" "+outcome)
			}
		}
		add(tests.Passed, "test", "passed")
		add(tests.PassedPackages, "package", "passed")
		add(tests.Failed, "test", "failed")
		add(tests.Skipped, "test", "skipped")
		line += " (" + cmp.Or(strings.Join(counts, ", "), "no tests") + ")"
	}
	return line
}

func newTestLine(test event.NewTest) string {
	switch {
	case test.FailedBefore == nil:
		return code(test.Name)
	case *test.FailedBefore:
		return code(test.Name) + " fails on the old code"
	}
	return code(test.Name) + " passes on the old code too"
}

// accounts keeps the last ones if there are too many.
func (p *page) accounts(tasks []Task) {
	var accounts []string
	for _, t := range tasks {
		if t.Account != "" {
			accounts = append(accounts, t.Account)
		}
	}
	if len(accounts) == 0 {
		return
	}
	p.block("## The model's own account")
	p.block("These are the model's words. Nothing has checked them.")
	for _, account := range accounts[max(0, len(accounts)-p.items):] {
		p.quote(account)
	}
}

func (p *page) cost(r *Report) {
	price := "Unknown"
	if r.Cost != nil {
		price = event.Dollars(*r.Cost)
	}
	took := (time.Duration(r.Milliseconds) * time.Millisecond).Round(100 * time.Millisecond)
	turns := phrase.Count(r.Turns, "turn")
	p.block("## Cost")
	p.block("%s · %s · %s · %d tokens in, %d out", price, took, turns, r.Usage.Prompt(), r.Usage.Output)
	p.block("%s, in exarch's session %s", code(strings.Join(r.Models, ", ")), code(r.Session))
}
