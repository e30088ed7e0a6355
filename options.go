package exarch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/ral"
)

// Newest, as Options.Resume, is the project's newest session that is not running.
const Newest = session.Newest

// Options are the choices that the command line's flags make, and what a program adds to them.
// The zero value works in the current directory, with the user's own config and keys.
// A background task stores its options as JSON, without the environment and the functions.
type Options struct {
	// Dir is where the session starts. The project is found from it. The default is the process's directory.
	Dir string
	// Env is the environment as KEY=value pairs. It gives the user's folders (HOME and XDG_*), the providers'
	// keys, and what programs get once credentials are taken out. If it is nil, the process's own is used.
	Env []string `json:"-"`
	// Config is the text of a config.ral, to be used in place of the user's.
	Config string
	// Trust trusts the project, and accepts its config, for this setup alone.
	Trust bool

	// Model is "provider/model", or an id alone. If it and Provider are empty, the config or the keys decide.
	Model    string
	Provider string
	// Roles gives the models of roles such as "worker".
	Roles map[string]string
	// Effort is how hard the model thinks: auto, zero, low, med, high, xhigh or max.
	Effort string
	// MaxTokens caps one reply. Zero leaves it to the model.
	MaxTokens int
	// Search lets the provider search the web for the model.
	Search bool
	// Offline uses a local model, and allows no network.
	Offline bool
	// System is added to the system prompt.
	System string
	// OutputSchema is the text of a JSON Schema. A task then ends well only with an End.Value that fits it.
	OutputSchema string
	// Edit is the kind of edit that the model is taught first: "replace", which is the default, or "hash".
	Edit string

	// Authority chooses the grant and the sandbox.
	Authority Authority
	// MaxCost limits each task, in dollars. If it is nil, the config's limit holds.
	MaxCost *float64
	// MaxTurns stops a task after so many replies. Zero sets no limit, unless nothing else would stop the task.
	MaxTurns int
	// Verify is ral commands that must pass before a task is done. They replace those of any config.
	Verify   []string
	NoVerify bool
	// AllowTestChanges lets a task pass although it changed or removed existing tests. They are still listed.
	AllowTestChanges bool
	// NoUndo takes no checkpoints.
	NoUndo bool
	// Worktree works in a new git worktree, on a branch of its own.
	Worktree bool
	// Plan starts in plan mode, in which nothing can be written until Session.AcceptPlan.
	Plan bool

	// Resume goes on with a stored session: Newest, its name, or the start or end of its id.
	Resume string
	// Name is given to the session, as by Session.Rename.
	Name string
	// Branch resumes a copy, and leaves the original as it is.
	Branch bool
	// AcceptPlan resumes a session that is in plan mode, and accepts its plan. The next Run carries it out.
	AcceptPlan bool
	// ID names a new session. It must come from NewID. If it is empty, one is made.
	ID string

	// Functions are added to every shell, and described in the system prompt. They run in this process,
	// outside the sandbox: use their Call's World for files and programs, so that the grant holds.
	Functions []ral.Function `json:"-"`
	// Servers are MCP servers besides those in the user's config, which wins if a name is in both.
	Servers []Server
	// Shell is for Setup.Shell alone.
	Shell ShellOptions `json:"-"`

	// Asker is asked when the grant leaves an effect to the user. If it is nil, the answer is no.
	Asker Asker `json:"-"`
	// Confirm is asked before a slow verification is run again. If it is nil, the answer is yes.
	Confirm func(ctx context.Context, question string) bool `json:"-"`
	// Inquire is given the questions that MCP servers put to the user, and returns false to decline one.
	// If it is nil, servers are told that they cannot ask.
	Inquire func(context.Context, Inquiry) (answer string, ok bool) `json:"-"`
	// WholeTasks has a task wait for its background workers, as it does when there is no Asker.
	// It is for a front end that can ask, but can show nothing between tasks.
	WholeTasks bool
	// Report hears of each *event.Notice and *event.Decision that belongs to no session, such as those
	// of Setup.Trust and Setup.Shell. It may be nil, and may be called from any goroutine.
	Report func(event.Body) `json:"-"`

	// Version is the program's, for records and for the servers that it talks to.
	Version string
	// WipeEnv removes the credentials from the process's own environment, so that nothing can read them there.
	// Read os.Environ once, and pass it as Env, if the program will call Resolve again.
	WipeEnv bool
	// OnBusy is called on a goroutine of its own when a ral program has been computing for a while, with a context
	// that ends when the program does. The exarch command spaces out garbage collections then. It may be nil.
	OnBusy func(context.Context) `json:"-"`
	// Bare goes on without the user's folders if there is no home directory. Only a Shell can be opened then.
	Bare bool
}

// Authority chooses what the agent may do, and what enforces that. docs/security.md explains each choice.
// The zero value gives the default profile, in the best sandbox that the machine has.
type Authority struct {
	// Base is the profile to start from, such as "read-only".
	Base string
	// Extend names a file with a grant that widens the profile, and Restrict files with grants that narrow it.
	Extend   string
	Restrict []string
	// Sandbox is the kind of sandbox, such as "container".
	Sandbox string
	// AddDirs are further directories, each as PATH or, for reading alone, PATH:ro.
	AddDirs      []string
	AllowHosts   []string
	AllowSockets []string
	// AllowPush lists patterns of branches that may be pushed without a question, such as "agent/*".
	AllowPush []string
	// AllowOutside lists the starts of commands that may run outside the sandbox without one, such as "gh pr view".
	AllowOutside []string
	// PassEnv names variables that programs get although they look like credentials.
	PassEnv []string
	// Open lists paths, or patterns of them, that programs may use although a rule in Claude Code's settings denies it.
	Open []string
	// Ask lists what needs the user's leave: writes, exec, net or mcp.
	Ask []string
	// Yes answers yes to questions, except about files that run later, and the user's credentials and services.
	Yes bool
	// Offline allows programs no network. Unlike Options.Offline, it does not choose the model.
	Offline bool
}

// Given reports whether any field asks for a grant.
func (a Authority) Given() bool { return policy.Flags(a).Given() }

// An Inquiry is a question that an MCP server puts to the user.
//
//	Server  string   // its name
//	Text    string   // the server's own words
//	Choices []string // the only answers, if there are any; otherwise the user types one, which may be empty
type Inquiry = session.Inquiry

// A Server says how to reach an MCP server: by Command or by URL.
type Server struct {
	Name    string
	Command []string
	Env     []string // KEY=value pairs for Command
	URL     string
	Headers map[string]string
	// Timeout is how long it may take to start and list its tools. Zero is the default.
	Timeout time.Duration
}

// Check finds the mistakes that show without reading any file. Its messages name the command line's flags.
// Resolve calls it.
func (o Options) Check() error {
	if _, err := session.NameOf(o.Name); err != nil && o.Name != "" {
		return err
	}
	if _, err := session.ParseReplySchema(o.OutputSchema); err != nil {
		return fmt.Errorf("--output-schema %w", err)
	}
	isBlank := func(command string) bool { return strings.TrimSpace(command) == "" }
	switch {
	case o.Edit != "" && o.Edit != "replace" && o.Edit != "hash":
		return fmt.Errorf("unknown kind of edit %q; choose replace or hash", o.Edit)
	case o.NoVerify && len(o.Verify) > 0:
		return errors.New("--verify and --no-verify contradict each other; drop one")
	case slices.ContainsFunc(o.Verify, isBlank):
		return errors.New("--verify is empty; give a command, or use --no-verify")
	case (o.Branch || o.AcceptPlan) && o.Resume == "":
		return errors.New("--branch, --rewind and --accept-plan go with --resume")
	case o.Plan && o.AcceptPlan:
		return errors.New("--plan and --accept-plan contradict each other; drop one")
	case o.MaxTurns < 0:
		return errors.New("--max-turns must be at least 1")
	case o.MaxTokens < 0:
		return errors.New("--max-tokens must be at least 1")
	case o.MaxCost != nil && !isAmount(*o.MaxCost):
		return errors.New("--max-cost must be an amount of dollars, such as 2.50")
	case strings.ContainsAny(o.ID, `/\.`):
		return fmt.Errorf("%q cannot name a session; get an id from NewID", o.ID)
	}
	return session.CheckFunctions(o.Functions)
}

// isAmount rules out negative numbers, infinity and NaN.
func isAmount(dollars float64) bool { return dollars >= 0 && !math.IsInf(dollars, 0) }

// forSession converts the options, but for the place and the environment.
func (o Options) forSession() session.Options {
	converted := session.Options{
		Version:   o.Version,
		Config:    o.Config,
		Trust:     o.Trust,
		Authority: policy.Flags(o.Authority),
		Model: route.Flags{
			Provider:  o.Provider,
			Model:     o.Model,
			Effort:    o.Effort,
			MaxTokens: o.MaxTokens,
			Roles:     o.Roles,
			Offline:   o.Offline,
		},
		Search:     o.Search,
		Edit:       o.Edit,
		System:     o.System,
		MaxCost:    o.MaxCost,
		MaxTurns:   o.MaxTurns,
		Verify:     o.Verify,
		NoVerify:   o.NoVerify,
		NoUndo:     o.NoUndo,
		Worktree:   o.Worktree,
		ID:         o.ID,
		Name:       o.Name,
		Resume:     o.Resume != "",
		Branch:     o.Branch,
		Plan:       o.Plan,
		AcceptPlan: o.AcceptPlan,
		Functions:  o.Functions,
		Asker:      o.Asker,
		Confirm:    o.Confirm,
		Inquire:    o.Inquire,
		WholeTasks: o.WholeTasks,
		Report:     o.Report,
		OnBusy:     o.OnBusy,
	}
	converted.AllowTestChanges = o.AllowTestChanges
	// Check has refused a schema with a mistake.
	if schema, _ := session.ParseReplySchema(o.OutputSchema); schema != nil {
		converted.Schema = schema
		converted.System += schema.Instructions()
	}
	if o.Resume != Newest {
		converted.ResumeID = o.Resume
	}
	for _, server := range o.Servers {
		converted.Servers = append(converted.Servers, config.Server{
			Name:    server.Name,
			Command: server.Command,
			Env:     server.Env,
			URL:     server.URL,
			Headers: server.Headers,
			Timeout: server.Timeout,
		})
	}
	return converted
}
