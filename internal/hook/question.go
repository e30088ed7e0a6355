package hook

import (
	"context"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// Asking is for a question that is about to be put to the user. It reports whether that is still to happen:
// a hook may answer no for them, but never yes. If so, the hooks that call the user are started.
func (s *Set) Asking(ctx context.Context, question world.Question) (shouldAsk bool) {
	// A hook that notifies through a host would otherwise be told of its own question, without end.
	if s == nil || ctx.Value(inHookKey{}) != nil || len(question.Items) == 0 {
		return true
	}
	for _, item := range question.Items {
		use := askedUse(item.Effect)
		fields := map[string]any{"tool_name": use.Tool, "tool_input": use.Input}
		replies := s.fire(ctx, occasion{event: PermissionRequest, subject: use.Tool, use: &use, fields: fields})
		if objections := objectionsOf(replies); objections != "" {
			s.warnf("you were not asked about %s, because %s", item.Effect.Target, objections)
			return false
		}
	}
	effect := question.Items[0].Effect
	s.notify("permission_prompt", s.Redact("exarch needs your permission: "+effect.Kind.String()+" "+effect.Target))
	return true
}

// askedUse describes an effect as the nearest use of a tool. A question knows less than the use itself would.
func askedUse(effect world.Effect) Use {
	switch effect.Kind {
	case world.Read:
		return fileUse(toolRead, effect.Target, map[string]any{})
	case world.Write:
		return writeUse(effect.Target, "")
	case world.Connect:
		return Fetch("https://" + strings.TrimSuffix(strings.TrimPrefix(effect.Target, "https://"), ":443"))
	case world.Call:
		return Call("mcp__"+strings.Replace(effect.Target, "/", "__", 1), effect, nil)
	}
	line := effect.Target
	if effect.Kind == world.Push || effect.Kind == world.Fetch {
		line = "git " + effect.Kind.String() + " " + line
	}
	use := newUse(toolBash, effect, map[string]any{"command": line, "description": ""})
	use.argv = strings.Fields(line)
	return use
}
