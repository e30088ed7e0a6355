//go:build unix

package tui

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// awkwardTasks returns tasks in every state, with awkward text wherever a task has any.
func awkwardTasks(random *rand.Rand, count int) (tasks []exarch.TaskStatus) {
	states := taskStates()
	verdicts := []string{"", event.Passed, event.NoNewFailures, event.NeedsReview, event.Failed}
	for i := range count {
		task := exarch.TaskStatus{
			ID:      fmt.Sprint("id-", i),
			Name:    awkwardText[:random.IntN(len(awkwardText))],
			Task:    strings.Repeat(awkwardText, 5),
			State:   states[random.IntN(len(states))],
			Doing:   awkwardText,
			Model:   awkwardText,
			Error:   awkwardText,
			Files:   []string{awkwardText},
			Disk:    random.Int64N(1 << 40),
			Started: time.Now(),
		}
		task.Verification = event.Verification{Status: verdicts[random.IntN(len(verdicts))], Fixed: task.Files}
		if random.IntN(3) == 0 {
			task.Attempt = &exarch.Attempt{Group: fmt.Sprint(i / 4), Of: 4, Rank: random.IntN(3), Why: awkwardText}
		}
		tasks = append(tasks, task)
	}
	return tasks
}

func TestTheBoardFitsItsWindowAndShowsThePickedTask(t *testing.T) {
	m, _ := testModel(t)
	m.background.stop() // so that nothing is started
	m.connection.model = exarch.Model{Provider: "provider", ID: "model", Window: 1}
	m.board.onOpenTask = func(exarch.TaskStatus) {}
	random := rand.New(rand.NewPCG(5, 6))
	keys := []rune{tea.KeyUp, tea.KeyDown, tea.KeyDown, tea.KeyPgDown, tea.KeyPgUp, tea.KeyEnd, tea.KeyHome}
	keys = append(keys, []rune("adlsxyn")...)
	widths := []int{20, 21, 44, 64, 80, 130, 200}

	for step := range 1500 {
		m.board.open()
		if step%30 == 0 {
			clear(m.board.actions)
			m.board.take(awkwardTasks(random, random.IntN(30)), nil)
			m.board.showError(errors.New(strings.Repeat(awkwardText, 4)))
		} else {
			m.Update(tea.KeyPressMsg{Code: keys[random.IntN(len(keys))]})
		}
		if len(m.board.tasks) > 0 && step%50 == 0 {
			m.news.take(m.board.tasks[0])
		}
		width := widths[random.IntN(len(widths))]
		height := 1 + random.IntN(50)
		m.Update(tea.WindowSizeMsg{Width: width, Height: height})
		checkFrame(t, m)

		isRoomy := height >= 16 && m.board.dialogs.isEmpty()
		shown := slices.Collect(maps.Values(m.board.taskAt))
		if isRoomy && len(m.board.tasks) > 0 && !slices.Contains(shown, m.board.current) {
			t.Fatalf("in %dx%d, %s is picked and %q are shown", width, height, m.board.current, shown)
		}
		if step%10 == 0 {
			m.board.isOpen = false
			checkFrame(t, m)
			m.board.isOpen = true
		}
	}
}

func TestTheBoardHasTheNewestFirstAndAttemptsTogetherByRank(t *testing.T) {
	attempt := func(id string, number, rank int) exarch.TaskStatus {
		return exarch.TaskStatus{ID: id, Attempt: &exarch.Attempt{Group: "a1", Number: number, Rank: rank}}
	}
	oldestFirst := []exarch.TaskStatus{
		{ID: "old"}, attempt("a1", 1, 3), {ID: "between"}, attempt("a2", 2, 1), attempt("a3", 3, 2), {ID: "new"},
	}
	var got []string
	for _, task := range inBoardOrder(oldestFirst) {
		got = append(got, task.ID)
	}
	if want := []string{"new", "between", "a2", "a3", "a1", "old"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAPatchIsShownWithAllThatItsHeadersSay(t *testing.T) {
	const patch = "diff --git a/my file b/my file\nold mode 100644\nnew mode 100755\nindex 1..2\n" +
		"--- a/my file\t\n+++ b/my file\t\n@@ -1 +1 @@\n-diff --git a/x b/x\n+new\n" +
		`diff --git "a/\303\251\033" "b/\303\251\033"` + "\nnew file mode 120000\nindex 0..1\n" +
		"diff --git a/pic b/pic\ndeleted file mode 100644\nindex 1..0\nGIT binary patch\nliteral 0\nHcmV\n"
	var shown []string
	for _, file := range splitPatch(patch) {
		for _, row := range file.Rows(60, transcript.Whole) {
			shown = append(shown, strings.Join(strings.Fields(row.String()), " "))
		}
	}
	want := []string{
		"my file +1 -1 now executable", "1 - diff --git a/x b/x", "1 + new", "é␛ a new link", "pic removed, binary",
	}
	if !slices.Equal(shown, want) {
		t.Errorf("got %q", shown)
	}
}
