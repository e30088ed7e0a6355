package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// installedProject is sh that makes a project in three languages, and installs it as its users would.
// The build back end is the project's own, so that pip needs no registry.
const installedProject = `
mkdir -p src packages/word goword; printf '.venv\nnode_modules\n__pycache__\ngo.work\n' > .gitignore
echo 'def main(): print("python old")' > src/word.py
printf '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n' > pyproject.toml
cat > backend.py <<'END'
import os, zipfile
def build_editable(directory, *_, **__):
    name = "word-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        wheel.writestr("word.pth", os.path.abspath("src"))
        wheel.writestr("word-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: word\nVersion: 1\n")
        wheel.writestr("word-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("word-1.dist-info/entry_points.txt", "[console_scripts]\npyword = word:main\n")
        wheel.writestr("word-1.dist-info/RECORD", "")
    return name
END
python3 -m venv .venv; . .venv/bin/activate; pip install -q --no-index --disable-pip-version-check -e .

echo '{"workspaces": ["packages/*"], "scripts": {"test": "jsword"}}' > package.json
echo '{"name": "word", "version": "1.0.0", "bin": {"jsword": "main.js"}}' > packages/word/package.json
printf '#!/usr/bin/env node\nconsole.log("node old")\n' > packages/word/main.js
` + npmInstall + `

echo 'module word' > goword/go.mod; printf 'package main\nfunc main() { println("go old") }\n' > goword/main.go
printf 'go 1.21\nuse %s/goword\n' "$PWD" > go.work
` + firstCommit

const (
	npmInstall  = "npm install --silent --offline --no-audit --no-update-notifier"
	sayWords    = "echo $(pyword; python -c \"import word; word.main()\"; npm test --silent; go run word 2>&1)"
	changeWords = "sed -i s/old/new/ src/word.py packages/word/main.js goword/main.go; " + npmInstall + "; " + sayWords
	newWords    = "python new python new node new go new"
)

func TestAChildCanAddFilesAndCommitInItsTree(t *testing.T) {
	runWithFewFiles(t, 1024, func(request scripted.Request) scripted.Turn {
		name, turns := speaker(request)
		switch {
		case name != "" && turns > 0:
			return scripted.Turn{Status: 400, Body: request.Last()}
		case name != "":
			const work = "touch new; git add new; git -c user.name=a -c user.email=a@b commit -qm new"
			return call("%s; exarch-agents `reply ()", inShell(work))
		case turns == 0:
			return call("exarch-agents `start [name: c, prompt: 'Go.', tree: `own]; exarch-agents `wait []\n" +
				"exarch-agents `merge c")
		case !strings.Contains(string(request.Body), "merged from c: new"):
			t.Errorf("the parent was sent %s", request.Last())
		}
		return say("Done.")
	})
}

func TestACopyRunsItsOwnCode(t *testing.T) {
	if os.Getenv("EXARCH_TEST_FULL") == "" {
		t.Skip("set EXARCH_TEST_FULL=1 to install with pip and npm")
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, sandbox := range []string{"namespaces", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "anthropic", 1_000_000, func(request scripted.Request) scripted.Turn {
				name, turns := speaker(request)
				isDelegating := strings.Contains(string(request.Body), "Delegate.")
				switch {
				case name == "" && isDelegating && turns == 0:
					return call("exarch-agents `start [name: c, prompt: 'Go.', tree: `own]; exarch-agents `wait []")
				case name == "" && isDelegating:
					return say("Done.")
				case turns == 0:
					return call("%s", inShell(changeWords))
				case !strings.Contains(request.Last(), newWords):
					t.Errorf("in the copy of %q: %s", name, request.Last())
				}
				if name == "" {
					return say("Done.")
				}
				return call("exarch-agents `reply ()")
			})
			// The user installs again and again, while each kind of copy is made and used.
			const format = `%s
				(while [ ! -e ../stop ]; do %s; sleep 1; done) > /dev/null 2>&1 &
				trap 'touch ../stop; wait' 0
				for how in '--prompt Delegate.' '--worktree --prompt Work.'; do
					exarch --trust --no-verify --sandbox %s $how
				done
				touch ../stop; wait
				%s; git status --porcelain`
			cmd := exec.Command("sh", "-ec", fmt.Sprintf(format, installedProject, npmInstall, sandbox, sayWords))
			cmd.Dir = r.project
			cmd.Env = append(r.command().Env, "OLLAMA_HOST="+r.server.URL)
			cmd.Env = append(cmd.Env, "GOCACHE="+strings.TrimSpace(string(goCache)))
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.HasSuffix(string(out), "python old python old node old go old\n") {
				t.Errorf("%v\n%s", err, out)
			}
			if requests := len(r.server.Requests()); requests != 6 {
				t.Errorf("%d requests\n%s", requests, out)
			}
		})
	}
}
