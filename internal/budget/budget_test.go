package budget

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func governor(t *testing.T, dir string, limits Limits) *Governor {
	g := New(Options{Dir: dir, Limits: limits})
	t.Cleanup(func() { g.Close() })
	return g
}

func flat(dollars float64) Quote { return Quote{Fixed: dollars} }

func spend(t *testing.T, a *Account, dollars float64) {
	t.Helper()
	hold, err := a.Reserve(t.Context(), flat(dollars))
	if err != nil || hold.Settle(dollars) != nil {
		t.Fatal(err)
	}
}

func refusedBy(a *Account, q Quote) Scope {
	_, err := a.Reserve(context.Background(), q)
	if refusal, ok := errors.AsType[*LimitError](err); ok {
		return refusal.Scope
	}
	return ""
}

// drain has 50 requests at once spend until each is refused. Each reserves a
// dollar and uses up to ten cents. It returns the cents spent, and the most that
// was left at a refusal.
func drain(a *Account, seed uint64) (cents int64, mostLeft float64, err error) {
	quote := Quote{Fixed: 0.2, PerToken: 0.001, MinTokens: 100, MaxTokens: 800}
	var total atomic.Int64
	var mu sync.Mutex
	var all sync.WaitGroup
	for worker := range uint64(50) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, worker))
			for {
				hold, failure := a.Reserve(context.Background(), quote)
				if failure != nil {
					mu.Lock()
					defer mu.Unlock()
					if refusal, ok := errors.AsType[*LimitError](failure); ok {
						mostLeft = max(mostLeft, refusal.Limit-refusal.Spent)
					} else {
						err = failure
					}
					return
				}
				time.Sleep(time.Duration(random.IntN(500)) * time.Microsecond)
				cost := 1 + random.Int64N(10)
				if random.IntN(20) == 0 {
					cost = 20 + int64(hold.Tokens/10) // all that was reserved
				}
				total.Add(cost)
				hold.Settle(float64(cost) / 100)
			}
		})
	}
	all.Wait()
	return total.Load(), mostLeft, err
}

func TestFiftyAtOnce(t *testing.T) {
	task := governor(t, t.TempDir(), Limits{Task: 10, Session: 50, Day: 100}).StartTask()
	cents, left, err := drain(task, 1)
	spent, _ := task.Spent()
	if err != nil || cents > 1000 || left >= 0.3 || toMoney(spent) != toMoney(float64(cents)/100) {
		t.Errorf("spent %d cents, counted $%v; refused with $%v left; %v", cents, spent, left, err)
	}
}

func TestMain(m *testing.M) {
	dir := os.Getenv("BUDGET_TEST_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	g := New(Options{Dir: dir, Limits: Limits{Task: 1000, Session: 1000, Day: 20}})
	if os.Args[1] == "hold" {
		g.StartTask().Reserve(context.Background(), flat(15))
	}
	fmt.Println("ready")
	fmt.Scanln()
	cents, left, err := drain(g.StartTask(), uint64(len(os.Args[1])))
	fmt.Println(cents, left, errors.Join(err, g.Close()) == nil)
}

// process starts another process on the same ledger, which waits to be told to go on.
func process(t *testing.T, dir, mode string) (cmd *exec.Cmd, goOn func() error, out *bufio.Reader) {
	cmd = exec.Command(os.Args[0], mode)
	cmd.Env = append(os.Environ(), "BUDGET_TEST_DIR="+dir)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	out = bufio.NewReader(stdout)
	out.ReadString('\n')
	return cmd, stdin.Close, out
}

func TestTwoProcessesShareTheDay(t *testing.T) {
	dir := t.TempDir()
	_, first, firstOut := process(t, dir, "one")
	_, second, secondOut := process(t, dir, "other")
	first()
	second()
	total := 0
	for _, out := range []*bufio.Reader{firstOut, secondOut} {
		var cents int
		var left float64
		var ok bool
		if _, err := fmt.Fscan(out, &cents, &left, &ok); err != nil || !ok || left >= 0.3 {
			t.Errorf("refused with $%v left; %v", left, err)
		}
		total += cents
	}
	today, _ := governor(t, dir, Limits{}).Today()
	if total > 2000 || total <= 1970 || toMoney(today) != toMoney(float64(total)/100) {
		t.Errorf("spent %d cents, and the ledger says $%v", total, today)
	}
}

func TestAKilledProcessIsChargedItsReservation(t *testing.T) {
	dir := t.TempDir()
	holder, _, _ := process(t, dir, "hold")
	task := governor(t, dir, Limits{Task: 100, Session: 100, Day: 20}).StartTask()
	ctx, cancel := context.WithTimeout(t.Context(), 60*time.Millisecond)
	defer cancel()
	if _, err := task.Reserve(ctx, flat(10)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("should have waited: %v", err)
	}
	holder.Process.Kill()
	if scope := refusedBy(task, flat(10)); scope != Day {
		t.Errorf("refused by %q", scope)
	}
	spend(t, task, 5)
}

func TestScopes(t *testing.T) {
	var warnings []Scope
	g := New(Options{
		Dir:    t.TempDir(),
		Limits: Limits{Task: 2, Session: 5, Day: 100},
		Spent:  2,
		Warn:   func(s Scope, _, _ float64) { warnings = append(warnings, s) },
	})
	defer g.Close()
	task := g.StartTask()
	child := task.Carve(0.5)
	spend(t, child, 0.3)
	if refusedBy(child, flat(0.3)) != Agent || refusedBy(task.Carve(9), flat(1.8)) != Task || len(warnings) > 0 {
		t.Errorf("a child passed a limit, or there were warnings: %v", warnings)
	}
	spend(t, task, 1.6)
	spend(t, task, 0.1)
	next := g.StartTask()
	if refusedBy(next, flat(1.01)) != Session || !slices.Equal(warnings, []Scope{Task, Session}) {
		t.Errorf("warnings: %v", warnings)
	}
	g.SetLimit(Session, 6)
	spend(t, next, 2)
	if refusedBy(next, flat(0)) != "" {
		t.Error("a free request was refused")
	}
}

func TestTheCapShrinksButNotBelowUse(t *testing.T) {
	task := governor(t, t.TempDir(), Limits{Task: 1, Session: 9, Day: 9}).StartTask()
	q := Quote{Fixed: 0.1, PerToken: 0.0003, MinTokens: 3001, MaxTokens: 64000}
	if refusedBy(task, q) != Task {
		t.Error("a cap below the least was accepted")
	}
	q.MinTokens = 3000
	if hold, err := task.Reserve(t.Context(), q); err != nil || hold.Tokens != 3000 {
		t.Errorf("%+v, %v", hold, err)
	}
}

func TestANewDayStartsAtZero(t *testing.T) {
	g := governor(t, t.TempDir(), Limits{Task: 9, Session: 9, Day: 1})
	task := g.StartTask()
	spend(t, task, 1)
	g.ledger.now = func() time.Time { return time.Now().AddDate(0, 0, -1) }
	if refusedBy(task, flat(1)) != Day {
		t.Error("a process in an earlier time zone cleared the day")
	}
	g.ledger.now = func() time.Time { return time.Now().AddDate(0, 0, 1) }
	spend(t, task, 1)
}

func TestALedgerThatCannotBeReadSpendsNothing(t *testing.T) {
	for content, want := range map[string]string{`{"version":1,"spe`: "damaged", `{"version":2}`: "newer"} {
		dir := t.TempDir()
		os.WriteFile(filepath.Join(dir, "today.json"), []byte(content), 0o600)
		_, err := governor(t, dir, Limits{Task: 9, Session: 9, Day: 9}).StartTask().Reserve(t.Context(), flat(1))
		kept, _ := os.ReadFile(filepath.Join(dir, "today.json"))
		if err == nil || !strings.Contains(err.Error(), want) || string(kept) != content {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func BenchmarkReserveAndSettle(b *testing.B) {
	g := New(Options{Dir: b.TempDir(), Limits: Limits{Task: 1e6, Session: 1e6, Day: 1e6}})
	defer g.Close()
	task := g.StartTask()
	for b.Loop() {
		hold, _ := task.Reserve(b.Context(), flat(1))
		hold.Settle(0.001)
	}
}
