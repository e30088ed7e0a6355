package ral_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A generator writes programs with no regard for types, so that the checker alone decides which run.
type generator struct {
	*rand.Rand
	functions []ral.Function
	names     []string
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// expand fills a template: E is a value, S a statement, N a new name, V a bound one.
func (g *generator) expand(template string, depth int) string {
	var b strings.Builder
	defer func(scope int) { g.names = g.names[:scope] }(len(g.names))
	for _, c := range template {
		switch c {
		case 'E':
			b.WriteString(g.value(depth - 1))
		case 'S':
			b.WriteString(g.statement(depth - 1))
		case 'N':
			g.names = append(g.names, fmt.Sprint("v", len(g.names)))
			b.WriteString(g.names[len(g.names)-1])
		case 'V':
			recent := min(len(g.names), 1+g.IntN(8))
			b.WriteString("$" + g.names[len(g.names)-1-g.IntN(recent)])
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

func (g *generator) value(depth int) string {
	if depth <= 0 || g.IntN(3) == 0 {
		leaf := g.pick("V", "V", "V", "V", "0", "1", "2", "1.5", "08", "a", "'1'", "true", "()", "[]", "[:]", "`none")
		return g.expand(leaf, 0)
	}
	template := g.pick(
		"[E]", "[E, E]", "[...V, E]", "[a: E]", "[a: E, b: E]", "[...V, a: E]", "[:, a: E]", "[:, ...V, \"V\": E]",
		"`some E", "V[a]", "V[0]", "V[V]",
		"$[V + V]", "$[V * 2]", "$[V % 2]", "$[V < V]", "$[V == 1]", "$[not V]", `"<V>"`,
		"!{S}", "!{S}", "!V", "{ S }", "{ |N| S }", "{ |N| S }", "{ |N N| S }", "{ |[N, ...N]| S }", "{ |[a: N]| S }")
	return g.expand(template, depth)
}

func (g *generator) statement(depth int) string {
	if depth <= 0 || g.IntN(4) == 0 {
		return "return " + g.value(depth)
	}
	if g.IntN(2) == 0 {
		f := g.functions[g.IntN(len(g.functions))]
		signature, _ := types.ParseSignature(f.Type)
		return f.Name + g.expand(strings.Repeat(" E", len(signature.ArgumentSchemas())), depth)
	}
	template := g.pick(
		"V E", "V E E", "echo E", "if V { S } else { S }", "if V { S }", "try { S } { |N| S }", "try V V",
		"case V [`some: { |N| S }, `none: { |_| S }]", "let N = return 1; S", "audit { S }",
		"!{S} ? !{S}", "!{S} && !{S}", "guard { S } { |N| S } { |_ N| S }", "await !{spawn { S }}",
		"within [env: [a: E]] { S }", "echo E | from-lines",
		`from-json <<< '{"a": [1, 2.5], "b": null}'`, "from-json <<< 1", "to-json E | from-json")
	return g.expand(template, depth)
}

func TestCheckedProgramsMeetNoTypeError(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(3, 4))}
	base := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	for _, section := range base.Sections() {
		if section.Title != "Shell" && section.Title != "Files" {
			g.functions = append(g.functions, section.Functions...)
		}
	}
	sessions := 150
	ran := 0
	if os.Getenv("EXARCH_TEST_FULL") != "" {
		sessions = 1500
	}
	for range sessions {
		shell := base.Fork()
		history := "let v0 = 1; let v1 = [a, b]; let v2 = { |x| $x }"
		mustRun(t, shell, history)
		g.names = []string{"v0", "v1", "v2"}
		for range 200 {
			source := fmt.Sprintf("let v%d = !{ %s }", len(g.names), g.statement(2+g.IntN(3)))
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			result := shell.Run(ctx, ral.Unit{Name: "random", Source: source})
			cancel()
			// The evaluator asserts each type that it relies on, so a type error there is a panic.
			if result.Err != nil && strings.Contains(result.Err.Error(), "internal error") {
				t.Fatalf("%s\n%s\n%v", history, source, result.Err)
			}
			if !result.Refused {
				ran++
			}
			if len(result.Bound) > 0 {
				history += "\n" + source
				g.names = append(g.names, result.Bound...)
			}
		}
		shell.Close()
	}
	t.Logf("%d of %d programs passed the checker", ran, sessions*200)
	if ran < sessions*40 {
		t.Error("too few to mean much")
	}
}

func randomText(r *rand.Rand) string {
	const alphabet = "ab #'\"\\$!{}[]`~\n\r\t\x00\x1bé:,*"
	runes := []rune(alphabet)
	text := make([]rune, r.IntN(7))
	for i := range text {
		text[i] = runes[r.IntN(len(runes))]
	}
	return string(text)
}

func TestPrintedValuesReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	shell := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	for range 3000 {
		want := value.NewRecord(map[string]value.Value{
			randomText(r): value.Some(value.Strings([]string{randomText(r), randomText(r)})),
			"int":         value.Int(r.Uint64()),
			"float":       value.Float(r.NormFloat64() * []float64{1e-20, 1, 1e20}[r.IntN(3)]),
		})
		source := value.Source(want, 1000)
		result := shell.Run(context.Background(), ral.Unit{Source: source})
		if same, _ := value.Equal(result.Value, want); !same {
			t.Fatalf("%s reads back as %s %v", source, value.Source(result.Value, 1000), result.Err)
		}
	}
}

// Any bytes give a result or a diagnostic that can be laid out. With no authority, running them is safe.
func FuzzProgram(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.ral")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for _, chunk := range readChunks(string(text)) {
			for _, turn := range chunk {
				if !strings.Contains(turn.source, "00") {
					f.Add(turn.source)
				}
			}
		}
	}
	base := ral.New(ral.Options{World: guard.None(), Dir: "/"})
	f.Fuzz(func(t *testing.T, source string) {
		shell := base.Fork()
		defer shell.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		err := shell.Run(ctx, ral.Unit{Name: "fuzz", Source: source}).Err
		const bug = "internal error"
		if err != nil && strings.Contains(err.Error(), bug) && !strings.Contains(source, bug) {
			t.Fatal(err)
		}
	})
}

func FuzzNotation(f *testing.F) {
	for _, section := range ral.New(ral.Options{}).Sections() {
		for _, function := range section.Functions {
			if _, err := types.ParseSignature(function.Type); err != nil {
				f.Errorf("%s: %v", function.Name, err)
			}
			f.Add(function.Type)
		}
	}
	f.Fuzz(func(t *testing.T, notation string) {
		if signature, err := types.ParseSignature(notation); err == nil {
			signature.ArgumentSchemas()
		}
	})
}

func TestHugeProgramsEndWithAResultOrAPlacedError(t *testing.T) {
	doubling := "let f0 = { |x| [a: $x, b: $x] }\n"
	for i := range 40 {
		doubling += fmt.Sprintf("echo\nlet f%d = { |x| f%d !{f%[2]d $x} }\n", i+1, i)
	}
	for source, code := range map[string]string{
		strings.Repeat("{", 100_000):                            "P0001",
		strings.Repeat("[", 100_000):                            "P0001",
		strings.Repeat(`"$(`, 30_000):                           "P0001",
		strings.Repeat("`a ", 100_000):                          "P0001",
		strings.Repeat("( ", 50_000):                            "P0001",
		"echo " + strings.Repeat("(", 50_000):                   "P0001",
		strings.Repeat("if ", 100_000):                          "P0001",
		"echo " + strings.Repeat("${a[", 200):                   "P0001",
		"$[" + strings.Repeat("1+", 100_000) + "1]":             "P0001",
		"$[" + strings.Repeat("not ", 100_000) + "true]":        "P0001",
		"let x = []; $x" + strings.Repeat("[0]", 100_000):       "P0001",
		strings.Repeat("#", 4<<20+1):                            "P0001",
		"echo \xff":                                             "L0004",
		doubling:                                                "T0003",
		strings.Repeat("let x = [1]\n", 50_000):                 "",
		"[" + strings.Repeat("1, ", 200_000) + "1]":             "",
		"echo " + strings.Repeat("a[", 50_000):                  "P0002",
		"echo " + strings.Repeat("#", 500_000):                  "",
		strings.Repeat("true && ", 50_000) + "true":             "",
		"cat <<E\n" + strings.Repeat("text\n", 500_000) + "E\n": "",
	} {
		err := newShell(t).Check(context.Background(), "huge", source)
		asWanted := err == nil
		if code != "" {
			refused, _ := err.(diag.List)
			asWanted = refused != nil && refused[0].Code == code && len(refused[0].Error()) <= 8000
		}
		if !asWanted {
			t.Errorf("%.30q: want %q, got %.600v", source, code, err)
		}
	}
}
