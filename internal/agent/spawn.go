package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	generations = 3 // below the root
	workerRole  = "worker"
	parentName  = "parent"
)

// A standpoint is an agent's world, as far as grant blocks have narrowed it.
// Through it a function finds out who is calling, and under what.
type standpoint struct {
	*guard.World
	agent  *Agent
	blocks []event.Layer
}

func (s standpoint) Narrow(spec grant.Spec, dir string) (world.World, error) {
	return s.under(event.Layer{Spec: spec, Dir: dir})
}

func (s standpoint) under(layers ...event.Layer) (_ standpoint, err error) {
	for _, layer := range layers {
		s.World, err = s.Under(layer.Name, layer.Spec, layer.Dir)
		if err != nil {
			return standpoint{}, err
		}
		s.blocks = append(slices.Clip(s.blocks), layer)
	}
	return s, nil
}

func callerOf(c *ral.Call) (standpoint, error) {
	caller, ok := workspace.Inner(c.World()).(standpoint)
	if !ok {
		return caller, errors.New("only an agent can call this")
	}
	return caller, nil
}

func field(options *value.Map, key string) string {
	return string(value.Field[value.String](options, key))
}

// choice returns an optional field that is a variant, or the tag otherwise.
func choice(options *value.Map, key, otherwise string) *value.Variant {
	if v := value.Field[*value.Variant](options, key); v != nil {
		return v
	}
	return value.Tag(otherwise)
}

// start makes a child, from a call of its parent's, and sets it to work.
func (a *Agent) start(c *ral.Call, caller standpoint, options *value.Map) (err error) {
	ctx := c.Context()
	name := field(options, "name")
	if err := a.mayStart(name, field(options, "prompt")); err != nil {
		return err
	}
	spawn := &event.Spawn{Inherit: choice(options, "type", "").Tag == "mnemon", Blocks: caller.blocks}
	if limit, given := options.Get("budget"); given {
		spawn.Budget = new(float64(value.AsFloat(limit)))
		if *spawn.Budget < 0 {
			return errors.New("a budget cannot be negative")
		}
	}
	model, err := a.chooseModel(ctx, choice(options, "model", ""), spawn)
	if err != nil {
		return err
	}
	full := path.Join(a.name, name)
	state := c.State()
	files := a.files()
	if choice(options, "tree", "").Tag == "own" {
		state.Dir, err = a.makeTree(c, full, spawn)
		if err != nil {
			return err
		}
		files = spawn.Tree
	}
	if err := a.chooseGrant(ctx, choice(options, "grant", "inherit"), full, files, state.Dir, spawn); err != nil {
		return err
	}
	w, err := childWorld(caller, full, spawn)
	if err != nil {
		return err
	}
	search, given := options.Get("search")
	spawn.Search = a.searches() && (!given || search == value.Bool(true))

	shell := a.shell.Fork(func(o *ral.Options) { o.Env = w.Env(a.opts.Env) })
	shell.SetState(ral.State{Dir: state.Dir, Env: w.Env(state.Env)})
	spawn.Shell, err = shell.Snapshot(a.opts.Log.Store())
	if err != nil {
		return err
	}

	a.family.Lock()
	defer a.family.Unlock()
	child, err := a.adopt(full, spawn)
	if err != nil {
		return err
	}
	child.model = model
	child.occupy(w, shell)
	return child.instruct(a.briefing(name, state.Dir, spawn), field(options, "prompt"))
}

func (a *Agent) mayStart(name, prompt string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsGraphic(r) }
	switch {
	case a.spawn != nil && a.spawn.Worker:
		return errors.New("you run on the worker model, which starts no agents; do the work yourself")
	case a.parent != nil && strings.Count(a.name, "/")+1 >= generations:
		return fmt.Errorf("you are %d generations below the root, and the last; do the work yourself", generations)
	case strings.Trim(name, ". ") == "" || len(name) > 64 || name == parentName || strings.ContainsFunc(name, odd):
		return fmt.Errorf("%.80q cannot name an agent: use up to 64 printable bytes, with no slash", name)
	case strings.TrimSpace(prompt) == "":
		return errors.New("the prompt is empty")
	}
	a.family.Lock()
	defer a.family.Unlock()
	return a.mayAdopt(path.Join(a.name, name))
}

func (a *Agent) mayAdopt(name string) error {
	// One that a crash left with no prompt is as good as never started.
	if other := a.agents[name]; other != nil && len(other.look().talk.Said) > 0 {
		return fmt.Errorf("you already have an agent %q; choose another name, or send it a `message", other.shortName())
	}
	return a.mayLaunch()
}

// adopt records a child and adds it to the tree. The caller holds the family lock.
func (a *Agent) adopt(name string, spawn *event.Spawn) (*Agent, error) {
	if err := a.mayAdopt(name); err != nil {
		return nil, err
	}
	a.mu.Lock() // the child gets the conversation as it is at this line of the record
	defer a.mu.Unlock()
	if _, err := a.opts.Log.Append(name, spawn); err != nil {
		return nil, err
	}
	return a.add(name, a, spawn), nil
}

// instruct gives a child its parent's words and sets it to work. The caller holds the family lock.
func (a *Agent) instruct(preface, text string) error {
	prompt := hostPrompt(event.FromParent, a.admit(preface))
	prompt.Text += "\n" + a.admit(text)
	if err := a.append(prompt); err != nil {
		return err
	}
	a.wake()
	a.launch()
	return nil
}

func (a *Agent) briefing(name, dir string, spawn *event.Spawn) string {
	text := fmt.Sprintf("You are now the sub-agent %q, in %s, with a copy of your parent's bindings. ", name, dir)
	if spawn.Tree != "" {
		text += "That is your own copy of the project, and stands in for the directory named above: work only there, and your parent will merge it. "
	} else if len(spawn.Layers)+len(spawn.Blocks) > 0 {
		text += "Your grant is narrower than the session's. "
	}
	return text + "Do the task below, then call exarch-agents `reply VALUE, which ends your work, so see your results first. Your parent sees nothing else, not even a closing account."
}

func (a *Agent) chooseModel(ctx context.Context, asked *value.Variant, spawn *event.Spawn) (model provider.Client, err error) {
	if asked.Tag == "" && a.opts.Models.HasRole(workerRole) {
		asked = &value.Variant{Tag: "role", Payload: value.String(workerRole)}
	}
	switch name := value.Text(asked.Payload); {
	case asked.Tag == "named":
		model, err = a.opts.Models.Named(ctx, name)
	case asked.Tag != "role":
		model = a.model
	case a.opts.Models.HasRole(name):
		model, err = a.opts.Models.Role(ctx, name)
		spawn.Worker = name == workerRole
	case name == workerRole:
		model = a.model
		spawn.Worker = true
	default:
		err = fmt.Errorf("the user has given no model the role %q", name)
	}
	if err != nil {
		return nil, err
	}
	spawn.Model = model.Model().Name()
	return model, nil
}

// chooseGrant adds the layer that the parent asked for. In it, `project is the child's files.
func (a *Agent) chooseGrant(ctx context.Context, asked *value.Variant, name, files, dir string, spawn *event.Spawn) (err error) {
	layer := event.Layer{Name: "the grant of the agent " + name, Dir: dir}
	switch asked.Tag {
	case "inherit":
		return nil
	case "restrict":
		layer.Spec = ral.GrantSpec(asked.Payload.(*value.Map))
		err = layer.Spec.Check()
	default:
		layer.Spec, err = a.opts.Profile(ctx, asked.Tag)
	}
	if files != a.opts.Project {
		layer.Spec = moveProject(layer.Spec, files)
	}
	spawn.Layers = append(spawn.Layers, layer)
	return err
}

// childWorld is the caller's, with a scratch directory of its own, under the child's layers.
func childWorld(caller standpoint, name string, spawn *event.Spawn) (*guard.World, error) {
	w, err := caller.ForAgent()
	if err != nil {
		return nil, err
	}
	narrowed, err := standpoint{World: w.Named(name)}.under(spawn.Layers...)
	return narrowed.World, err
}

// searches reports whether the provider may search the web for this agent, which it may not for one that is offline.
func (a *Agent) searches() bool {
	if !a.opts.Search || a.spawn != nil && !a.spawn.Search {
		return false
	}
	return a.world.Stack().Decide(grant.Request{Kind: grant.Connect, Target: "search.invalid:443"}).Verdict != grant.Deny
}
