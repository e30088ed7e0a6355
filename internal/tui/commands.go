package tui

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A command is one that starts with a slash.
type command struct {
	name, args, doc string
	needs           need
	run             func(args string)
}

type need int

const (
	nothing need = iota
	aSession
	theAgent // to itself
)

func (m *model) commands() []command {
	all := []command{
		{"help", "", "keys and commands", nothing, m.help},
		{"model", "[NAME]", "choose the model", theAgent, m.chooseModel},
		{"plan", "[TASK]", "write nothing until you accept a plan", theAgent, m.plan},
		{"diff", "[all]", "what the last task changed, or the session", aSession, m.diff},
		{"undo", "", "take back the last task's changes to files", theAgent, func(string) { m.undo(false) }},
		{"redo", "", "take back the last undo", theAgent, func(string) { m.undo(true) }},
		{"rewind", "", "take files and conversation back to before a task", theAgent, m.chooseRewind},
		{"resume", "[ID]", "go on with another session", theAgent, m.resume},
		{"branch", "", "go on in a copy of this session", theAgent, m.branch},
		{"new", "", "start another session", theAgent, m.newSession},
		{"clear", "", "have the model forget the conversation", theAgent, m.clear},
		{"compact", "", "summarise the conversation to make room", theAgent, m.compact},
		{"context", "", "what fills the model's window", aSession, m.context},
		{"cost", "", "tokens, spend and limits", aSession, m.cost},
		{"limit", "[SCOPE] [USD]", "set the task, session or day limit", aSession, m.limit},
		{"policy", "", "what the agent may do", aSession, m.policy},
		{"add-dir", "PATH[:ro]", "let it work in another directory too", theAgent, m.addDir},
		{"expose", "PORT", "reach a server in the sandbox", aSession, m.expose},
		{"tasks", "", "the agent's task list", nothing, m.tasks},
		{"copy", "", "copy the last answer, or the picked block", nothing, m.copyAnswer},
		{"export", "[FILE]", "save the conversation as markdown, or copy it", aSession, m.export},
		{"login", "", "sign in, or store a provider's key", theAgent, m.login},
		{"legend", "", "what the marks mean", nothing, m.legend},
		{"quit", "", "leave", nothing, func(string) { m.quit(nil) }},
	}
	if m.session == nil {
		return all
	}
	for _, skill := range m.session.Skills() {
		if !slices.ContainsFunc(all, func(c command) bool { return c.name == skill.Name }) {
			all = append(all, command{skill.Name, "[TEXT]", "skill: " + skill.Description, aSession, func(args string) {
				m.outbox = append(m.outbox, outgoing{
					text:  strings.TrimSpace("/" + skill.Name + " " + args),
					paths: mentions(m.editor.Draft()),
					skill: skill.Name,
				})
			}})
		}
	}
	return all
}

// runCommand reports whether the command was taken. If not, the draft stays to be mended.
func (m *model) runCommand(name, args string) bool {
	if name == "exit" {
		name = "quit"
	}
	all := m.commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	if i < 0 {
		m.hint = "no such command; a space before it sends it as text"
		return false
	}
	switch c := all[i]; {
	case c.needs == theAgent && !m.free():
	case c.needs == aSession && m.session == nil:
		m.hint = "the session is not open yet"
	case c.args == "" && args != "", c.args != "" && c.args[0] != '[' && args == "":
		m.hint = strings.TrimSpace("usage: /" + c.name + " " + c.args)
	default:
		if name != "copy" && name != "tasks" {
			m.home()
		}
		c.run(args)
		return true
	}
	return false
}

// look does work that a task may run beside.
func (m *model) look(work func(*exarch.Session) (then func(), err error)) {
	const looking = "looking…"
	s := m.session
	m.hint = looking
	m.spawn(func() func() {
		then, err := work(s)
		return func() {
			if m.hint == looking {
				m.hint = ""
			}
			m.complain(err)
			if err == nil && then != nil {
				then()
			}
		}
	})
}

func (m *model) chooseModel(name string) {
	use := func(name string) {
		m.begin("changing model", func(ctx context.Context, s *exarch.Session) (func(), error) {
			return func() {
				m.noteModel()
				m.rememberModel()
			}, s.SwitchModel(ctx, name)
		})
	}
	if name != "" {
		use(name)
		return
	}
	m.begin("listing models", func(ctx context.Context, s *exarch.Session) (func(), error) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		models := s.UsableModels(ctx)
		return func() {
			choices := modelChoices(models, models[0].Name(), func(model exarch.Model) { use(model.Name()) })
			m.push(&dialog{
				title:   "Model",
				filter:  true,
				enter:   use,
				choices: append(choices, choice{label: "Another provider…", do: func() { m.login("") }}),
			})
		}, nil
	})
}

func (m *model) plan(task string) {
	if m.transcript.Planning && task == "" {
		m.offerPlan(false)
		return
	}
	m.begin("entering plan mode", func(ctx context.Context, s *exarch.Session) (func(), error) {
		// The task waits for this, or a failure would let it write.
		return func() {
			if task != "" {
				m.outbox = append(m.outbox, outgoing{text: task, paths: mentions(task)})
			}
		}, s.SetPlanning(ctx, true)
	})
}

func (m *model) diff(scope string) {
	m.look(func(s *exarch.Session) (func(), error) {
		if scope != "" && scope != "all" {
			return nil, errors.New("usage: /diff [all]")
		}
		changes, err := s.Diff(m.ctx, scope == "all")
		return func() {
			var files []transcript.Content
			for _, change := range changes {
				files = append(files, transcript.Change(change))
			}
			if len(files) == 0 {
				m.say(transcript.Notice("no task of this session has changes in effect"))
			} else {
				m.show(report.Count(len(files), "file")+" changed", files...)
			}
		}, err
	})
}

func (m *model) undo(redo bool) {
	m.begin("looking at the files", func(ctx context.Context, s *exarch.Session) (func(), error) {
		outcome, err := s.Undo(ctx, exarch.UndoOptions{Redo: redo, DryRun: true})
		return func() {
			m.push(&dialog{
				title: "Put these files back?",
				body:  words(outcome.Description),
				choices: []choice{{key: "y", label: "Yes", do: func() {
					m.begin("putting files back", func(ctx context.Context, s *exarch.Session) (func(), error) {
						_, err := s.Undo(ctx, exarch.UndoOptions{Redo: redo})
						return nil, err
					})
				}}, {key: "n", label: "No"}},
			})
		}, err
	})
}

func (m *model) chooseRewind(string) {
	tasks := m.transcript.Tasks
	if len(tasks) == 0 {
		m.say(transcript.Notice("there is no task to take back"))
		return
	}
	d := &dialog{
		title:  "Rewind to before",
		filter: true,
		body:   words("Files, bindings and conversation go back together. Your own changes are kept."),
	}
	for i, prompt := range slices.Backward(tasks) {
		n := len(tasks) - i
		d.choices = append(d.choices, choice{
			label:  cmp.Or(prompt, "(the task before, continued)"),
			detail: "takes back " + report.Count(n, "task"),
			do:     func() { m.rewind(n) },
		})
	}
	m.push(d)
}

func (m *model) rewind(n int) {
	tasks := m.transcript.Tasks
	watcher := m.watcher
	m.begin("rewinding", func(ctx context.Context, s *exarch.Session) (func(), error) {
		watcher.Stop()
		before := len(s.History())
		err := s.Rewind(ctx, n)
		events := s.History()
		t := transcript.Load(events)
		return func() {
			m.install(t, len(events))
			if err != nil {
				m.outbox = nil // it was meant for after the rewind
				m.complain(err)
				return
			}
			t.Recall(events[before:])
			if m.editor.Draft() == "" && len(m.outbox) == 0 {
				m.editor.Set(tasks[len(tasks)-n])
			}
		}, nil
	})
}

func (m *model) resume(id string) {
	use := func(id string) {
		if m.free() {
			m.reopen(func(f *exarch.Options) {
				f.Resume = id
				f.Plan = false
				f.Model = ""
			}, nil)
		}
	}
	if id != "" {
		use(id)
		return
	}
	setup := m.setup
	place := setup.Place()
	m.begin("listing sessions", func(ctx context.Context, s *exarch.Session) (func(), error) {
		const most = 100
		entries, err := setup.StoredSessions(ctx)
		var choices []choice
		for _, entry := range entries {
			if entry.Project != place.Project || entry.ID == s.ID() || len(choices) == most || ctx.Err() != nil {
				continue
			}
			if about := report.About(entry); about.Task != "" {
				choices = append(choices, choice{
					label:  about.Task,
					do:     func() { use(entry.ID) },
					detail: fmt.Sprintf("%s · %s · %s · %s", entry.Changed.Local().Format("Jan 2 15:04"), about.State, about.Cost, entry.ID),
				})
			}
		}
		if len(choices) == 0 {
			err = cmp.Or(err, errors.New("this project has no other session"))
		}
		return func() { m.push(&dialog{title: "Resume", filter: true, choices: choices}) }, err
	})
}

func (m *model) branch(string) {
	if from := m.session.ID(); m.session.Kept() {
		m.reopen(func(f *exarch.Options) { f.Branch = true }, func() { m.say(transcript.Notice("this is a copy; the original is " + from)) })
	} else {
		m.say(transcript.Notice("there is nothing to copy yet"))
	}
}

func (m *model) newSession(string) {
	m.reopen(func(f *exarch.Options) {
		f.Resume = ""
		f.Plan = false
	}, nil)
}

// unquote takes a path as it is typed for a shell, or as a terminal writes one that is dropped on it.
func unquote(path string) string {
	if rest, ok := strings.CutPrefix(path, "'"); ok {
		return strings.NewReplacer(`'\''`, "'", "'", "").Replace(rest)
	} else if rest, ok := strings.CutPrefix(path, `"`); ok {
		return strings.Replace(rest, `"`, "", 1)
	}
	return strings.ReplaceAll(path, `\ `, " ")
}

func (m *model) addDir(dir string) {
	dir = unquote(dir)
	m.reopen(func(f *exarch.Options) { f.Authority.AddDirs = append(slices.Clip(f.Authority.AddDirs), dir) },
		func() { m.say(transcript.Notice("the grant now has " + dir)) })
}

func (m *model) clear(string) {
	m.begin("clearing", func(ctx context.Context, s *exarch.Session) (func(), error) { return nil, s.Clear(ctx) })
}

func (m *model) compact(string) {
	m.begin("summarising", func(ctx context.Context, s *exarch.Session) (func(), error) { return nil, s.Compact(ctx) })
}

func (m *model) limit(args string) {
	fields := strings.Fields(args)
	scope := event.ScopeTask
	if len(fields) == 0 {
		m.cost("")
		return
	} else if len(fields) == 2 {
		scope = event.Scope(fields[0])
		fields = fields[1:]
	}
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(fields[0], "$"), 64)
	if err != nil || len(fields) > 1 || !(dollars >= 0) || math.IsInf(dollars, 0) || !slices.Contains([]event.Scope{event.ScopeTask, event.ScopeSession, event.ScopeDay}, scope) {
		m.complain(errors.New("usage: /limit [task|session|day] DOLLARS"))
		return
	}
	m.setLimit(scope, dollars)
}

// setLimit holds until the user leaves, whichever session they go on to.
func (m *model) setLimit(scope event.Scope, dollars float64) {
	m.limits[scope] = dollars
	m.complain(m.session.SetLimit(scope, dollars))
}

func (m *model) expose(args string) {
	lifetime := m.lifetime
	m.look(func(s *exarch.Session) (func(), error) {
		port, err := strconv.Atoi(args)
		if err != nil {
			return nil, errors.New("usage: /expose PORT")
		}
		_, err = s.Expose(lifetime, port)
		return nil, err
	})
}

func (m *model) copyAnswer(string) {
	if block := m.view().Picked(); block != nil {
		m.copy(block.Text())
	} else if answer := m.viewed().Answer; answer != "" {
		m.copy(screen.ForTerminal(answer))
	} else {
		m.hint = "there is no answer to copy yet"
	}
}

func (m *model) export(name string) {
	m.look(func(s *exarch.Session) (func(), error) {
		var text bytes.Buffer
		err := report.Markdown(&text, s.Record())
		if name == "" || err != nil {
			return func() { m.copy(text.String()) }, err
		}
		path := s.Place().Abs(unquote(name))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, fmt.Errorf("%w; name another file", err)
		}
		_, err = text.WriteTo(file)
		return func() { m.say(transcript.Notice("saved " + path)) }, errors.Join(err, file.Close())
	})
}
