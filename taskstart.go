package exarch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

const (
	maxTaskName = 60
	// maxTaskText is how much of what was asked a task's status has, in characters.
	maxTaskText = 2000
	// maxTaskInput is the most that may be piped to a background task, in bytes.
	maxTaskInput = 64 << 20
)

// A TaskRequest says what a background task is to do.
type TaskRequest struct {
	Message Message
	// Name is for the user to know it by. If it is empty, one is made of the message's first words.
	Name string
	// Headless denies whatever needs a yes. Otherwise the task waits for the user to attach and answer.
	Headless bool
}

// A storedRequest is all that a host needs to open a task's session, but for the environment, which holds keys.
type storedRequest struct {
	Version  int     `json:"version"`
	Options  Options `json:"options"`
	Headless bool    `json:"headless,omitempty"`
	// Before is the grant of the resumed session that handed the task off, which its options do not say.
	Before policy.Terms `json:"before,omitzero"`
	// First is the status that the task starts with.
	First tasks.Status `json:"first"`
}

// A taskLetter is a message in a task's inbox.
type taskLetter struct {
	Version   int        `json:"version"`
	Text      string     `json:"text,omitempty"`
	Files     []string   `json:"files,omitempty"`
	Skill     string     `json:"skill,omitempty"`
	Documents []Document `json:"documents,omitempty"`
	Images    [][]byte   `json:"images,omitempty"`
	Input     []byte     `json:"input,omitempty"`
	// AcceptPlan has the task carry out its plan.
	AcceptPlan bool `json:"accept_plan,omitempty"`
	// Updated says that the task's copy has just taken in the user's changes.
	Updated bool `json:"updated,omitempty"`
}

func letterOf(m Message) (letter taskLetter, err error) {
	letter = taskLetter{
		Version:   tasks.Version,
		Text:      m.Text,
		Files:     m.Files,
		Skill:     m.Skill,
		Documents: m.Documents,
		Images:    m.Images,
	}
	if m.Input != nil {
		letter.Input, err = io.ReadAll(io.LimitReader(m.Input, maxTaskInput+1))
	}
	if len(letter.Input) > maxTaskInput {
		err = fmt.Errorf("the input is over %d MiB; put it in a file in the project, and name that", maxTaskInput>>20)
	}
	return letter, err
}

func (l taskLetter) message() Message {
	return Message{
		Text:      l.Text,
		Files:     l.Files,
		Skill:     l.Skill,
		Documents: l.Documents,
		Images:    l.Images,
		Input:     strings.NewReader(string(l.Input)),
	}
}

// isEmpty reports whether the letter only asks the task to go on.
func (l taskLetter) isEmpty() bool {
	return l.Text == "" && l.Skill == "" && len(l.Files)+len(l.Documents)+len(l.Images)+len(l.Input) == 0
}

// Start hands a task off, with the setup's options, and returns its id. The task starts from the project's files as
// they are now. Like Open, it fails with an *UntrustedError or a ModelError.
func (t *Tasks) Start(ctx context.Context, request TaskRequest) (id string, err error) {
	ids, err := t.StartAttempts(ctx, request, 1)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// A newTask is one that is about to be started.
type newTask struct {
	storedRequest
	// checkRest finishes checking its options.
	checkRest func() error
}

// prepare checks a request, and turns it into what is stored.
func (t *Tasks) prepare(ctx context.Context, setup *Setup, request TaskRequest) (task newTask, err error) {
	if err := checkTaskRequest(setup, request); err != nil {
		return task, err
	}
	model, checkRest, err := setup.inner.CheckTask(ctx)
	if err != nil {
		return task, err
	}
	options, err := lastingOptions(setup)
	if err != nil {
		return task, err
	}

	// The host learns the secrets in the project's own files, and redacts both texts again.
	text := fmt.Sprintf("%.*s", maxTaskText, setup.Redact(strings.TrimSpace(request.Message.Text)))
	first := tasks.Status{
		ID:      NewID(),
		Name:    request.Name,
		Project: t.store.Project,
		Task:    text,
		Model:   model,
		Started: time.Now(),
		Cost:    new(float64),
	}
	if first.Name == "" {
		first.Name = tasks.NameFor(text)
	}
	first.Begin(tasks.Queued, "")
	stored := storedRequest{Version: tasks.Version, Options: options, Headless: request.Headless, First: first}
	stored.Before = setup.inner.Before
	return newTask{storedRequest: stored, checkRest: checkRest}, nil
}

func checkTaskRequest(setup *Setup, request TaskRequest) error {
	o := setup.options
	isUnfit := func(c rune) bool { return !unicode.IsPrint(c) }
	switch name := request.Name; {
	case !initWasCalled.Load():
		return errNoInit
	case strings.TrimSpace(request.Message.Text) == "":
		return errors.New("the task is empty; say what to do")
	case setup.inner.Place.Home == "":
		return session.ErrNoHome
	case setup.inner.Place.Project == "":
		return errors.New("a task works on a copy of a project, and your home is none; change to the project's folder")
	case len(o.Functions) > 0:
		return errors.New("a background task runs in another process, so it cannot have Options.Functions")
	case o.Resume != "" || o.Worktree:
		return errors.New("a background task is a new session in a copy of its own; drop --resume and --worktree")
	case strings.ContainsFunc(name, isUnfit) || !utf8.ValidString(name) || strings.HasPrefix(name, "-"):
		return fmt.Errorf("%q cannot name a task; use printable characters, and no hyphen at the start", name)
	case utf8.RuneCountInString(name) > maxTaskName:
		return fmt.Errorf("a task's name may have %d characters", maxTaskName)
	}
	return nil
}

// lastingOptions returns a setup's options in a form that means the same later, and in the task's copy.
func lastingOptions(setup *Setup) (Options, error) {
	place := setup.Place()
	options := setup.options
	options.Dir = place.Dir
	options.ID = ""

	a := &options.Authority
	absolute := func(paths []string) (made []string) {
		for _, path := range paths {
			made = append(made, place.Abs(strings.TrimPrefix(path, "unix://")))
		}
		return made
	}
	a.AddDirs = absolute(a.AddDirs)
	a.AllowSockets = absolute(a.AllowSockets)
	a.Restrict = absolute(a.Restrict)
	grants := a.Restrict
	if a.Extend != "" {
		a.Extend = place.Abs(a.Extend)
		grants = append([]string{a.Extend}, grants...)
	}
	for _, path := range grants {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return options, fmt.Errorf("%s is not a file; a background task reads its grant whenever it goes on", path)
		}
	}
	return options, nil
}

// start stores some tasks and launches their hosts. After an error, nothing of them is left.
// The user is waiting, so the checks and the hosts' own start run beside the storing.
func (t *Tasks) start(ctx context.Context, all []newTask, letter taskLetter) (err error) {
	var checks errgroup.Group
	for _, task := range all {
		checks.Go(task.checkRest)
	}
	for _, abandoned := range t.store.Abandoned() {
		t.remove(abandoned)
	}
	hosts, err := t.storeAll(ctx, all, letter)
	err = cmp.Or(checks.Wait(), err)
	for _, host := range hosts {
		if err == nil {
			err = host.begin(ctx)
		}
		host.release()
	}
	if err != nil {
		for _, task := range all {
			t.drop(context.WithoutCancel(ctx), t.store.Folder(task.First.ID), true)
		}
	}
	return err
}

// storeAll returns the hosts that it has spawned, also after an error.
func (t *Tasks) storeAll(ctx context.Context, all []newTask, letter taskLetter) (hosts []*spawnedHost, err error) {
	for _, task := range all {
		folder := t.store.Folder(task.First.ID)
		if err := folder.Request().Write(task.storedRequest); err != nil {
			return hosts, err
		}
		host, err := t.spawn(ctx, folder)
		if err != nil {
			return hosts, err
		}
		hosts = append(hosts, host)
		if err := errors.Join(folder.Inbox().Add(letter), t.finishLanding()); err != nil {
			return hosts, err
		}
		if err := landing.Capture(ctx, t.store.Dirs, folder); err != nil {
			return hosts, err
		}
	}
	return hosts, nil
}

// setupFor returns a setup in the user's tree that has the options which a task was started with.
func (t *Tasks) setupFor(ctx context.Context, folder tasks.Folder) (*Setup, error) {
	if !state.Exists(folder.Project) {
		return nil, fmt.Errorf("the task's project is no longer at %s; move it back, "+
			"or take the work with 'exarch diff %s | git apply'", folder.Project, folder.ID)
	}
	var stored storedRequest
	if err := folder.Request().Read(&stored); err != nil {
		return nil, err
	}
	setup, err := Resolve(ctx, stored.optionsIn(t.setup.options))
	if err == nil {
		setup.inner.Before = stored.Before
	}
	return setup, err
}

// optionsIn returns the stored options, with what belongs to the process taken from some others.
func (r storedRequest) optionsIn(process Options) Options {
	options := r.Options
	options.Env = process.Env
	options.WipeEnv = process.WipeEnv
	options.Version = process.Version
	options.OnBusy = process.OnBusy
	if _, err := os.Stat(options.Dir); err != nil {
		options.Dir = r.First.Project // the user has removed the folder that the task was started in
	}
	return options
}
