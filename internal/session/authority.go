package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// An authorityRequest is what differs between the grants that a Setup opens.
type authorityRequest struct {
	flags    policy.Flags
	settings *config.Config
	dir      string
	session  string // its id, if the grant is a session's
	taskCopy policy.Copy
	server   *policy.Server // set if the grant is an MCP server's
	readOnly bool
	noWrites bool
	noRules  bool         // it is for exarch's own use of git, or for no project
	before   policy.Terms // of a resumed session
	runLater []string     // files to protect, besides the usual ones
	asker    world.Asker
	report   reporter
	// forModel turns off pagers and prompts, and refuses writes that would lose a redacted secret.
	forModel bool
}

// authorityFlags returns the user's flags, with what their config adds to them.
func (s *Setup) authorityFlags(settings *config.Config) policy.Flags {
	flags := s.Authority
	flags.Offline = flags.Offline || s.Model.Offline
	flags.AllowHosts = slices.Concat(flags.AllowHosts, settings.Hosts)
	flags.AllowSockets = slices.Concat(flags.AllowSockets, s.present(settings.Sockets, "sockets"))
	flags.AddDirs = slices.Concat(flags.AddDirs, s.present(settings.Dirs, "dirs"))
	flags.AllowPush = slices.Concat(flags.AllowPush, settings.Push)
	flags.AllowOutside = slices.Concat(flags.AllowOutside, settings.Outside)
	flags.PassEnv = slices.Concat(flags.PassEnv, settings.PassEnv)
	return flags
}

// present leaves out the paths in a config that lead to nothing today, as the socket of a stopped service does.
func (s *Setup) present(paths []string, key string) (found []string) {
	for _, path := range paths {
		file := strings.TrimSuffix(strings.TrimSuffix(path, ":rw"), ":ro")
		if state.Exists(config.ExpandHome(file, s.Place.Home)) {
			found = append(found, path)
		} else {
			reporter(s.report).warnf("%s, under `%s` in your config, does not exist and is left out", file, key)
		}
	}
	return found
}

// openAuthority builds a grant and starts its sandbox. It is the only caller of policy.Open.
func (s *Setup) openAuthority(ctx context.Context, request authorityRequest) (*policy.Authority, error) {
	options := policy.Options{
		Flags:    request.flags,
		Settings: request.settings.Sandbox,
		Memory:   int64(request.settings.Limits.Memory) << 20,
		Dir:      request.dir,
		Copy:     request.taskCopy,
		Server:   request.server,
		ReadOnly: request.readOnly,
		NoWrites: request.noWrites,
		Before:   request.before,
		AllowMCP: request.settings.AllowMCP,
		RunLater: request.runLater,
		Asker:    request.asker,
		Report:   request.report.decided,
		Remotes:  s.remotes(),
		Hide:     s.Env.Redactor().Add,
		Getenv:   s.Env.Get,
		Env:      s.Env.Child(request.flags.PassEnv),
		Withheld: s.Env.Withheld(request.flags.PassEnv),
		Offered:  s.Env.Services(request.flags.PassEnv),
		UserEnv:  s.Env.Whole(),
	}
	if !request.noRules {
		options.Rules = policy.RuleSource{
			User:       s.Place.Claude,
			Project:    s.Place.Project,
			Dir:        s.Place.Dir,
			HideValues: s.Env.Redactor().AddEveryValue,
		}
	}
	if request.forModel {
		options.Env = unattended(options.Env)
		options.UserEnv = unattended(options.UserEnv)
		options.Vet = s.refuseMarkers
	}
	return policy.Open(ctx, options)
}

// UserAuthority opens the grant that the user's flags and config give. It needs no trust. The caller must close it.
func (s *Setup) UserAuthority(ctx context.Context) (*policy.Authority, error) {
	settings, _, err := s.UserSettings(ctx)
	if err != nil {
		return nil, err
	}
	request := s.plainRequest(settings)
	request.flags = s.authorityFlags(settings)
	request.before = s.Before
	return s.openAuthority(ctx, request)
}

// plainRequest starts a request for a grant outside any session. It has no flags yet.
func (s *Setup) plainRequest(settings *config.Config) authorityRequest {
	return authorityRequest{settings: settings, dir: s.Place.Dir, report: s.report}
}

// TrySandbox starts the sandbox that a session would get, and returns its profile and what it enforces.
func (s *Setup) TrySandbox(ctx context.Context) (profile string, level sandbox.Level, err error) {
	settings, err := s.UserConfig(ctx)
	if err != nil {
		return "", level, err
	}
	trial, err := s.openAuthority(ctx, authorityRequest{
		flags:    policy.Flags{Base: s.Authority.Base, Sandbox: s.Authority.Sandbox},
		settings: settings,
		dir:      s.Place.Home, // which is no project, so that nothing of an untrusted one is read
		noRules:  true,
		report:   func(string, event.Body) {},
	})
	if err != nil {
		return "", level, err
	}
	level = trial.Level()
	return trial.Base, level, trial.Close()
}

// refuseMarkers keeps the model from writing a marker that it was shown over the secret that it stood for.
func (s *Setup) refuseMarkers(before, after []byte) error {
	if marker := s.Env.Redactor().Adds(before, after); marker != "" {
		return fmt.Errorf("%s only stands for a secret, and writing it would lose the real value; edit around it",
			marker)
	}
	return nil
}

// A gatedAsker redacts questions on their way to the user.
type gatedAsker struct {
	asker world.Asker
	gate  *record.Gate
	// pause stops the clocks of the running calls, so that the user's thinking time does not count. It may be nil.
	pause func() (resume func())
}

// asker returns nil if there is nobody to ask.
func (s *Setup) asker(gate *record.Gate, pause func() func()) world.Asker {
	if s.Asker == nil {
		return nil
	}
	return gatedAsker{asker: s.Asker, gate: gate, pause: pause}
}

func (a gatedAsker) Ask(ctx context.Context, question world.Question) world.Answer {
	if a.pause != nil {
		resume := a.pause()
		defer resume()
	}
	return a.asker.Ask(ctx, a.gate.Question(question))
}
