package toolchain

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/phrase"
)

// goToolEntries returns copies of the user's Go programs that the project's scripts look for in GOPATH, and not on
// PATH. Links would not do: such a script often runs `go install` first, which writes through one.
func (t *Toolchains) goToolEntries(stack grant.Stack) []entry {
	goPath, _, _ := strings.Cut(t.goSetting("GOPATH"), string(filepath.ListSeparator))
	shared := sharing{from: grant.RealPath(cmp.Or(goPath, t.home("go"))), to: "go", stack: stack}
	programs := matching(shared.from, "bin/*")
	if len(programs) == 0 {
		return nil
	}

	var scripts strings.Builder
	for _, file := range t.projectFiles() {
		if !isScript(file) {
			continue
		}
		if text := readSmall(file); phrase.Mentions(text, "GOPATH", "GOBIN") {
			scripts.WriteString(text)
		}
	}
	isUnnamed := func(program string) bool { return !strings.Contains(scripts.String(), "/"+filepath.Base(program)) }
	return shared.copies(t.usersOwn(slices.DeleteFunc(programs, isUnnamed)...))
}

func isScript(file string) bool {
	names := []string{"Makefile", "GNUmakefile", "makefile", "justfile", "Justfile", "Taskfile.yml", "Taskfile.yaml"}
	return slices.Contains(names, filepath.Base(file)) || filepath.Ext(file) == ".sh" || filepath.Ext(file) == ".mk"
}
