package rules

import (
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/exarch-go/exarch/grant"
)

// pipeParts returns the patterns between the pipes of a Bash rule, or nil if it is not about one pipeline.
func pipeParts(pattern string) []string {
	parts := strings.Split(pattern, "|")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
		if start, isPrefix := strings.CutSuffix(parts[i], ":*"); isPrefix {
			parts[i] = start + " *"
		}
		if parts[i] == "" || hasOperator(part) {
			return nil
		}
	}
	if len(parts) == 1 {
		return nil
	}
	return parts
}

// matchPipeline returns the commands that fit a rule's parts in their order, if the request is for one of them or for
// a script that has them. Other stages may stand between.
func matchPipeline(pattern string, r grant.Request, home string) (commands [][]string) {
	parts := pipeParts(pattern)
	if parts == nil || !r.ByShell {
		return nil
	}
	for i, part := range parts {
		own := matchStages([]string{part}, []grant.Stage{{r.Args}}, home)
		if own == nil {
			continue
		}
		before := matchStages(parts[:i], r.Pipe.Before, home)
		after := matchStages(parts[i+1:], r.Pipe.After, home)
		if all := slices.Concat(before, own, after); len(all) == len(parts) {
			return all
		}
	}
	for _, args := range commandsOf(r.Args, 0) {
		script, _ := scriptOf(args)
		for _, stages := range pipelinesIn(script) {
			if matchStages(parts, stages, home) != nil {
				return [][]string{r.Args}
			}
		}
	}
	return nil
}

// matchStages returns a command for each part, each from a later stage than the last, or else nil.
func matchStages(parts []string, stages []grant.Stage, home string) (commands [][]string) {
	for _, stage := range stages {
		if len(commands) == len(parts) {
			break
		}
		part := parts[len(commands)]
		fits := func(args []string) bool {
			// Options may follow, so that `| sh` also takes an installer's `| sh -s -- -y`.
			return slices.ContainsFunc(forms(args), func(line string) bool {
				return fitsCommand(part, line, home) || fitsCommand(part+" -*", line, home)
			})
		}
		if part == "*" {
			commands = append(commands, []string{"…"}) // the stage need not be a program
		} else if index := slices.IndexFunc(stage, fits); index >= 0 {
			commands = append(commands, stage[index])
		}
	}
	if len(commands) < len(parts) {
		return nil
	}
	return commands
}

// pipelinesIn returns the stages of each pipeline in a script.
func pipelinesIn(script string) (pipelines [][]grant.Stage) {
	file, err := sh.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var stagesOf func(statement *sh.Stmt) []grant.Stage
	stagesOf = func(statement *sh.Stmt) []grant.Stage {
		if pipe, ok := pipeOf(statement); ok {
			return append(stagesOf(pipe.X), stagesOf(pipe.Y)...)
		}
		return []grant.Stage{commandsBelow(statement, script)}
	}
	// A pipeline is a tree of pairs, of which only the whole counts.
	isPart := map[*sh.Stmt]bool{}
	sh.Walk(file, func(node sh.Node) bool {
		statement, _ := node.(*sh.Stmt)
		if pipe, ok := pipeOf(statement); ok {
			isPart[pipe.X] = true
			isPart[pipe.Y] = true
			if !isPart[statement] {
				pipelines = append(pipelines, stagesOf(statement))
			}
		}
		return true
	})
	return pipelines
}

func pipeOf(statement *sh.Stmt) (pipe *sh.BinaryCmd, ok bool) {
	if statement == nil {
		return nil, false
	}
	pipe, ok = statement.Cmd.(*sh.BinaryCmd)
	return pipe, ok && (pipe.Op == sh.Pipe || pipe.Op == sh.PipeAll)
}
