package agent

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/agentkind"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	generations  = 3 // below the root
	maxNameBytes = 64
	workerRole   = "worker"
	parentName   = "parent"
)

// A spawner makes one child, from the options of exarch-agents `start.
type spawner struct {
	call    *ral.Call
	caller  caller
	parent  *Agent
	options *value.Map

	name  string          // the child's path from the root
	dir   string          // where its shell starts
	kind  *agentkind.Kind // empty if it is of none
	spawn event.Spawn
	tree  madeTree
}

// startChild makes a child of the calling agent, and sets it to work.
func startChild(call *ral.Call, c caller, options *value.Map) error {
	s := &spawner{call: call, caller: c, parent: c.agent, options: options, dir: call.Dir()}
	s.name = path.Join(c.agent.name, textField(options, "name"))
	if err := s.checkRequest(); err != nil {
		return err
	}
	if err := s.chooseKind(); err != nil {
		return err
	}
	if err := s.readOptions(); err != nil {
		return err
	}
	model, err := s.chooseModel()
	if err != nil {
		return err
	}
	s.tree = sharedTree()
	if tree := s.choice("tree").Tag; tree == "own" || tree == "bare" || (tree == "" && s.kind.OwnTree) {
		s.spawn.Bare = tree == "bare"
		if err := s.makeTree(); err != nil {
			return err
		}
	}
	if err := s.chooseGrant(); err != nil {
		return err
	}
	s.narrowToKind()
	return s.launch(model)
}

func textField(options *value.Map, key string) string {
	return string(value.Field[value.String](options, key))
}

// choice returns an option that is a variant. One that was not given has the empty tag.
func (s *spawner) choice(key string) *value.Variant {
	if v := value.Field[*value.Variant](s.options, key); v != nil {
		return v
	}
	return value.Tag("")
}

// checkRequest refuses early what launch would refuse after the work of copying.
func (s *spawner) checkRequest() error {
	name := textField(s.options, "name")
	switch {
	case !s.parent.isRoot() && s.parent.node.spawn.Worker:
		return errors.New("you run on the worker model, which starts no agents; do the work yourself")
	case !s.parent.isRoot() && strings.Count(s.parent.name, "/")+1 >= generations:
		return fmt.Errorf("you are %d generations below the root, and the last; do the work yourself", generations)
	case !isAgentName(name):
		return fmt.Errorf("%.80q cannot name an agent: use up to %d printable bytes, with no slash", name, maxNameBytes)
	case strings.TrimSpace(textField(s.options, "prompt")) == "":
		return errors.New("the prompt is empty")
	}
	// A name is recorded as it is, since the record finds the agent by it.
	if s.parent.team.log.Gate().Text(name) != name {
		return errors.New("the name has a secret in it; choose another")
	}

	family := &s.parent.team.family
	family.mu.Lock()
	defer family.mu.Unlock()
	return s.mayAdd()
}

func isAgentName(name string) bool {
	isOdd := func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsGraphic(r) }
	isBlank := strings.Trim(name, ". ") == ""
	return !isBlank && len(name) <= maxNameBytes && name != parentName && !strings.ContainsFunc(name, isOdd)
}

// mayAdd is called with the family's lock held.
func (s *spawner) mayAdd() error {
	// One that a crash left with no prompt is as good as never started.
	other := s.parent.team.family.agents[s.name]
	if other != nil && len(other.journal.now().talk.Said) > 0 {
		return fmt.Errorf("you already have an agent %q; choose another name, or send it a `message",
			other.node.shortName())
	}
	return s.parent.node.mayLaunch()
}

// chooseKind also puts the start of a sub-agent to the rules.
func (s *spawner) chooseKind() (err error) {
	s.kind = &agentkind.Kind{}
	if name := textField(s.options, "kind"); name != "" {
		s.kind, err = s.parent.team.opts.Kinds.Named(name)
		if err != nil {
			return err
		}
	}
	s.spawn.Kind = s.kind.Name
	s.spawn.Tools = s.kind.Tools
	s.spawn.Turns = s.kind.MaxTurns
	return s.caller.Use(s.call.Context(), rules.Delegating(cmp.Or(s.kind.Name, "general-purpose")))
}

// narrowToKind has the kernel keep a child from writing, if its kind has no tool for that.
func (s *spawner) narrowToKind() {
	tools := s.kind.Tools
	if s.kind.ReadOnly || (tools != nil && rules.NewList(tools, s.caller.Frame, s.dir).ChangesNothing()) {
		spec := policy.WritingNothing()
		if s.spawn.Tree != "" {
			spec.FS.Protect = []grant.Place{{Anchor: "absolute", Path: s.spawn.Tree}} // it is in the build cache
		}
		layer := event.Layer{Name: "the definition of the agent " + s.kind.Name, Spec: spec, Dir: s.dir}
		s.spawn.Layers = append(s.spawn.Layers, layer)
	}
}

func (s *spawner) readOptions() error {
	s.spawn.Inherit = s.choice("type").Tag == "mnemon"
	s.spawn.Blocks = s.caller.blocks
	search, _ := s.options.Get("search")
	s.spawn.Search = maySearch(s.parent) && search != value.Bool(false)
	if limit, given := s.options.Get("budget"); given {
		dollars := float64(value.AsFloat(limit))
		if dollars < 0 {
			return errors.New("a budget cannot be negative")
		}
		s.spawn.Budget = &dollars
	}
	return nil
}

// chooseModel gives a child the worker model by default, if the user has one.
// A kind that wants a large model gets its parent's, unless the user has a role of that name.
func (s *spawner) chooseModel() (model provider.Client, err error) {
	models := s.parent.team.opts.Models
	asked := s.choice("model")
	switch wanted := s.kind.Model; {
	case asked.Tag != "":
	case wanted != "" && models.HasRole(wanted):
		asked = &value.Variant{Tag: "role", Payload: value.String(wanted)}
	case (wanted == "" || strings.Contains(wanted, "haiku")) && models.HasRole(workerRole):
		asked = &value.Variant{Tag: "role", Payload: value.String(workerRole)}
	}

	name := value.Text(asked.Payload)
	switch {
	case asked.Tag == "named":
		model, err = models.Named(s.call.Context(), name)
	case asked.Tag != "role":
		model = s.parent.model
	case models.HasRole(name):
		model, err = models.Role(s.call.Context(), name)
	case name == workerRole:
		model = s.parent.model
	default:
		err = fmt.Errorf("the user has given no model the role %q", name)
	}
	if err != nil {
		return nil, err
	}
	s.spawn.Model = model.Model().Name()
	s.spawn.Worker = asked.Tag == "role" && name == workerRole
	return model, nil
}

// chooseGrant adds the layer that the parent asked for. In it, `project means the child's files.
func (s *spawner) chooseGrant() (err error) {
	opts := s.parent.team.opts
	layer := event.Layer{Name: "the grant of the agent " + s.name, Dir: s.dir}
	switch asked := s.choice("grant"); asked.Tag {
	case "", "inherit":
		return nil
	case "restrict":
		layer.Spec = ral.GrantSpec(asked.Payload.(*value.Map))
		s.spawn.Lent = layer.Spec.Push != nil || layer.Spec.Outside != nil
		err = layer.Spec.Check()
	default:
		layer.Spec, err = opts.Profile(s.call.Context(), asked.Tag)
	}
	if err != nil {
		return err
	}
	if files := cmp.Or(s.spawn.Tree, s.parent.node.files()); files != opts.Runner.Project {
		layer.Spec = moveProject(layer.Spec, files)
	}
	s.spawn.Layers = append(s.spawn.Layers, layer)
	return nil
}

// launch forks the parent's shell, records the child and sets it to work.
func (s *spawner) launch(model provider.Client) error {
	team := s.parent.team
	w, err := s.caller.childWorld(s.name, &s.spawn)
	if err != nil {
		return err
	}
	env := s.tree.moveEnv(s.parent.env)
	shell := s.parent.runner.Shell().Fork(func(o *ral.Options) { o.Env = w.Env(env) })
	shell.SetState(ral.State{Dir: s.dir, Env: w.Env(s.tree.moveEnv(s.call.State().Env))})
	s.spawn.Shell, err = shell.Snapshot(team.log.Store())
	if err != nil {
		return err
	}

	team.family.mu.Lock()
	defer team.family.mu.Unlock()
	if err := s.mayAdd(); err != nil {
		return err
	}
	child, err := s.addChild()
	if err != nil {
		return err
	}
	child.model = model
	child.env = env
	child.node.mergedStamp.Store(&s.tree.stamp)
	child.startRunner(w, shell)
	words := textField(s.options, "prompt")
	if s.kind.Instructions != "" {
		words = s.kind.Instructions + "\n\n# Your task\n" + words
	}
	return instruct(child, s.briefing(), words)
}

// addChild holds the parent's journal still, so that the child gets the
// conversation as it is at this line of the record.
func (s *spawner) addChild() (*Agent, error) {
	s.parent.journal.mu.Lock()
	defer s.parent.journal.mu.Unlock()
	if _, err := s.parent.team.log.Append(s.name, &s.spawn); err != nil {
		return nil, err
	}
	return s.parent.team.addAgent(s.name, s.parent, &s.spawn), nil
}

func (s *spawner) briefing() string {
	text := fmt.Sprintf("You are now the sub-agent %q, in %s, with a copy of your parent's bindings. ",
		path.Base(s.name), s.dir)
	if s.spawn.Tree != "" {
		text += "That is your own copy of the project, and stands in for the directory named above: " +
			"work only there, and your parent will merge it. "
		if s.spawn.Bare {
			text += "It has none of the files that git ignores. "
		} else if s.tree.lacks != "" {
			text += "It lacks " + s.tree.lacks + ". "
		}
	} else if len(s.spawn.Layers) > 0 || len(s.spawn.Blocks) > 0 {
		text += "Your grant is narrower than the session's. "
	}
	if tools := s.spawn.Tools; tools != nil && len(tools.Only) > 0 {
		text += "Beside looking at files, you may do only the like of: " + strings.Join(tools.Only, ", ") + ". "
	}
	return text + "Do the task below, then call exarch-agents `reply VALUE, which ends your work, " +
		"so see your results first. Your parent sees nothing else, not even a closing account."
}

// instruct gives a child its parent's words and sets it to work. The caller holds the family's lock.
func instruct(child *Agent, introduction, words string) error {
	log := child.team.log
	prompt := record.RelayedPrompt(event.FromParent, log.Sanitize(introduction), log.Sanitize(words))
	if err := child.journal.post(prompt); err != nil {
		return err
	}
	child.node.launch()
	return nil
}
