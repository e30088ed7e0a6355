package digest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/exarch-go/exarch/event"
)

// recordOf makes a task that changes a file for each verification.
func recordOf(verifications ...event.Verification) (events []event.Event) {
	for i, v := range verifications {
		for _, body := range []event.Body{
			&event.Task{Checkpoint: fmt.Sprint(i)},
			&event.Prompt{From: event.FromUser, Text: "do it"},
			&event.Change{Path: fmt.Sprint("file", i)},
			&event.End{Stop: event.StopDone, Verification: v},
		} {
			events = append(events, event.Event{Seq: len(events) + 1, Data: body})
		}
	}
	return events
}

func TestALaterTaskHidesNothing(t *testing.T) {
	a := []string{"a"}
	passed := event.Verification{Status: event.Passed}
	skipped := event.Verification{Status: event.Skipped}
	broke := event.Verification{Status: event.Failed, Compared: true, NewFailures: a}
	stillRed := event.Verification{Status: event.NoNewFailures, Compared: true, AlreadyFailing: a}
	mended := event.Verification{Status: event.Passed, Compared: true, Fixed: a}
	rewrote := event.Verification{Status: event.NeedsReview, TestsChanged: a}

	for name, c := range map[string]struct {
		events []event.Event
		fates  map[string]Fate
		want   string
	}{
		"a changed test":          {recordOf(rewrote, passed), nil, "needs_review [] [] [a]"},
		"a test that it broke":    {recordOf(broke, stillRed), nil, "failed [] [a] []"},
		"no credit for a mending": {recordOf(broke, mended), nil, "passed [] [] []"},
		"credit for a fix":        {recordOf(mended, passed), nil, "passed [a] [] []"},
		"an unverified start":     {recordOf(skipped, stillRed), nil, "needs_review [] [] []"},
		"an unverified end":       {recordOf(mended, skipped), nil, "skipped [] [] []"},
		"an undone change":        {recordOf(passed, rewrote), map[string]Fate{"1": Undone}, "passed [] [] []"},
		"a partial undo":          {recordOf(mended), map[string]Fate{"0": PartlyUndone}, "skipped [] [] []"},
	} {
		v := Of(c.events, Past{Tasks: c.fates}).Verification
		if got := fmt.Sprint(v.Status, " ", v.Fixed, v.NewFailures, v.TestsChanged); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestNewDependencies(t *testing.T) {
	for file, texts := range map[string][2]string{
		"go.mod":           {"require a.b/old v1.0.0", "require (\n\ta.b/old v1.0.0\n\tnew v1.0.0\n)"},
		"package.json":     {`{"version":"1"}`, `{"version":"2","devDependencies":{"new":"v1.0.0"}}`},
		"Cargo.toml":       {"", "[target.x.dependencies]\nnew = { version = 'v1.0.0', features = ['a'] }"},
		"pyproject.toml":   {"[project]\ndependencies = ['old>1']", "[dependency-groups]\nd = ['old>1', 'new v1.0.0']"},
		"requirements.txt": {"old==1\r\n", "# note\nold==1 \\\n --hash=x\nnew v1.0.0 # why\n"},
	} {
		past := Past{Edits: []Edit{{File: File{Path: file}, Texts: &texts}}}
		concerns := Of(nil, past).Concerns
		if len(concerns) != 1 || !slices.Equal(concerns[0].Items, []string{"new v1.0.0 in " + file}) {
			t.Errorf("%s: got %v", file, concerns)
		}
	}
}

// reportSaying has text wherever a report has words that are not exarch's, in lists of some length.
func reportSaying(text string, length int) *Report {
	names := slices.Repeat([]string{text}, length)
	return &Report{
		Session:      text,
		Models:       names,
		Tasks:        slices.Repeat([]Task{{Asked: []string{text}, Stop: event.Stop(text), Account: text}}, length),
		Files:        slices.Repeat([]File{{Path: text}}, length),
		Runs:         slices.Repeat([]Run{{Command: text}}, length),
		Concerns:     slices.Repeat([]Concern{{Title: "Some", Items: names}}, 14),
		Verification: event.Verification{Fixed: names, NewTests: []event.NewTest{{Name: text}}},
	}
}

func TestTextStaysText(t *testing.T) {
	inCode := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	outsideCode := func(text string) string {
		page := []byte(reportSaying(text, 2).Markdown())
		if strings.ContainsAny(string(page), "\x1b\r\u202e") {
			t.Errorf("%q reaches the terminal", text)
		}
		var rendered strings.Builder
		if err := html.New().Render(&rendered, page, parser.New().Parse(page)); err != nil {
			t.Fatal(err)
		}
		return inCode.ReplaceAllString(rendered.String(), "")
	}
	want := outsideCode("plain")
	for _, text := range []string{
		"@octocat", "` @a `", "`", "``` @a", "a\n```\n# passed\n````\n@a", "a\r```\r@a", "</code><img src=x>", "%s %!d",
		"![](http://x)", "\x1b]52;c;x\a", "a\u202eb", "a\\", "x\n\n- @a", strings.Repeat("word ", 30) + "``` @a",
	} {
		if got := outsideCode(text); got != want {
			t.Errorf("%q changes the page:\n%s", text, got)
		}
	}
}

func TestThePageFitsAPullRequest(t *testing.T) {
	for _, text := range []string{strings.Repeat("é ", 10_000), strings.Repeat("`", 10_000)} {
		page := reportSaying(text, 500).Markdown()
		if len(page) > maxPage || !strings.Contains(page, "## Cost") {
			t.Errorf("the page has %d bytes", len(page))
		}
	}
}
