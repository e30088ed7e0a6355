package eval

import (
	"context"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// A roster has the commands that each stage of a running pipeline has started, for the rules that are about pipelines.
// Stages start at once, so it is the last command of a match that finds the others here.
type roster struct {
	mu     sync.Mutex
	stages []grant.Stage
}

// A seat is one stage's place in a roster. Outer is that of the stage which its pipeline is in, if any.
type seat struct {
	roster *roster
	index  int
	outer  *seat
}

type seatKey struct{}

// seat returns the context for one of the roster's stages.
func (r *roster) seat(ctx context.Context, index int) context.Context {
	outer, _ := ctx.Value(seatKey{}).(*seat)
	return context.WithValue(ctx, seatKey{}, &seat{roster: r, index: index, outer: outer})
}

// joinPipe enters a command in the pipelines that it is in, and returns their other stages.
func joinPipe(ctx context.Context, argv []string) (pipe grant.Pipe) {
	for s, _ := ctx.Value(seatKey{}).(*seat); s != nil; s = s.outer {
		s.roster.mu.Lock()
		stages := s.roster.stages
		stages[s.index] = append(stages[s.index], argv)
		pipe.Before = slices.Concat(stages[:s.index], pipe.Before)
		pipe.After = slices.Concat(pipe.After, stages[s.index+1:])
		s.roster.mu.Unlock()
	}
	return pipe
}

// echoOf returns what is known of a stage that is an echo. That starts no program, so it is entered beforehand.
func echoOf(stage syntax.Stmt) grant.Stage {
	exec, ok := stage.(*syntax.Exec)
	if !ok || exec.External {
		return nil
	}
	if name, _ := syntax.Literal(exec.Head); name != "echo" {
		return nil
	}
	argv := []string{"echo"}
	for _, arg := range exec.Args {
		if text, isLiteral := syntax.Literal(arg); isLiteral {
			argv = append(argv, text)
		}
	}
	return grant.Stage{argv}
}
