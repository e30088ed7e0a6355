package guard

import (
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// interpretersOf returns the program that a script's first line names and, if that is env, the one that env starts.
// Any other file has none.
func interpretersOf(path string) []string {
	const longestLine = 256 // the kernel reads no more
	start := string(nolinks.ReadStart(grant.RealPath(path), longestLine))
	line, _, _ := strings.Cut(start, "\n")
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}

// refusedInterpreter returns why the grant does not let a script's interpreter run, and reports it.
// It returns nil if that may run, or the file is no script. The kernel says only "permission denied".
func (p *programs) refusedInterpreter(script string, command sandbox.Command) *world.Denial {
	for _, name := range interpretersOf(p.paths.mount.Path(script)) {
		_, request, err := p.finder.find(name, command.Dir, grant.Getenv(command.Env, "PATH"))
		if err != nil || p.judge.regions().At(request.Target).Runnable() {
			continue
		}
		decision := p.judge.decide(request)
		r := p.judge.refusal(world.Effect{Kind: grant.Exec, Target: name}, request, decision)
		r.detail += "; it is the interpreter of '" + script + "'"
		r.remedy = p.judge.remedy(request, decision)
		return p.reporter.refused(r)
	}
	return nil
}
