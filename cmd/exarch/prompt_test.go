package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// The model is taught by example, so each example must run as it stands, through the real loop.
func TestPromptExamplesRun(t *testing.T) {
	home := t.TempDir()
	project := t.TempDir()
	for name, content := range map[string]string{
		"src/parse.go":  "package src\n\nfunc Parse(n int) int {\n\treturn n + 1\n}\n",
		"README.md":     "# Title\nit's \"old\"\n",
		"package.json":  `{"name": "example", "dependencies": null}`,
		"results.jsonl": `{"status": "ok"}`,
		"bin/make":      "#!/bin/sh\necho made \"$@\"\ntest \"$1\" = test\n",
	} {
		os.MkdirAll(filepath.Join(project, filepath.Dir(name)), 0o755)
		os.WriteFile(filepath.Join(project, name), []byte(content), 0o755)
	}
	ralBlock := regexp.MustCompile("(?s)```ral\n(.*?)```")
	var examples []string
	calls := 0
	server := scripted.Start(func(request scripted.Request) scripted.Turn {
		if len(request.Messages) == 0 || !strings.Contains(request.Messages[0].Text(), "the examples") {
			return scripted.Turn{Calls: []scripted.Call{scripted.Ral("exarch-agents `reply [summary: done]")}}
		}
		if calls == 0 {
			for _, example := range ralBlock.FindAllStringSubmatch(request.System, -1) {
				examples = append(examples, example[1])
			}
		} else if calls <= len(examples) && !strings.Contains(request.Last(), "EXIT: 0") {
			t.Errorf("%s\ngives\n%s", examples[calls-1], request.Last())
		}
		calls++
		if calls > len(examples) {
			return scripted.Turn{Text: "Done."}
		}
		return scripted.Turn{Calls: []scripted.Call{scripted.Ral(examples[calls-1])}}
	})
	defer server.Close()
	cmd := exec.Command("exarch", "--trust", "--prompt", "Run the examples")
	cmd.Dir = project
	cmd.Env = []string{
		"HOME=" + home,
		"PATH=" + project + "/bin:/usr/bin:/bin",
		"ANTHROPIC_BASE_URL=" + server.URL,
		"ANTHROPIC_API_KEY=test-key-0123456789abcdef",
	}
	if output, err := cmd.CombinedOutput(); err != nil || len(examples) < 5 || calls <= len(examples) {
		t.Errorf("%v after %d of %d examples:\n%s", err, calls, len(examples), output)
	}
}
