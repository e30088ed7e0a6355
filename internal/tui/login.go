package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A setup is one pass through the dialogs that end with a model to use.
type setup struct {
	*model
	router  *exarch.Providers
	use     func(provider, model string) // model may be empty
	decline func()
}

// setUpModel is for a session that could not start for want of a model.
func (m *model) setUpModel(flags exarch.Options, cause error) {
	resolved := m.setup
	m.spawn(func() func() {
		router, err := resolved.Providers(m.ctx)
		if err != nil {
			return func() { m.quit(StartError{err}) }
		}
		s := setup{m, router, func(provider, model string) {
			flags.Provider = provider
			flags.Model = model
			m.openThen(flags, nil, m.rememberModel)
		}, func() { m.quit(StartError{cause}) }}
		return func() {
			m.welcome()
			if errors.Is(cause, exarch.ErrNoModel) {
				s.begin(nil)
			} else {
				s.begin(cause)
			}
		}
	})
}

func (m *model) login(string) {
	setup{model: m, router: m.session.Providers(), use: func(provider, model string) {
		if m.free() {
			m.reopen(func(f *exarch.Options) {
				f.Provider = provider
				f.Model = model
			}, m.rememberModel)
		}
	}}.begin(nil)
}

// rememberModel makes the present model that of later sessions.
func (m *model) rememberModel() {
	configured, err := m.session.Providers().SaveModel(m.modelName)
	m.complain(err)
	if configured != "" {
		m.say(transcript.Notice("new sessions still start with " + configured + ", which your config names"))
	}
}

func (s setup) begin(problem error) {
	d := &dialog{title: "Choose a model", filter: true, decline: s.decline, body: func(width int) []paint.Row {
		line := paint.Line{paint.Plain.Of("Sign in, give a provider's key, or use a model on this machine.")}
		if problem != nil {
			line = append(line, paint.Bad.Of("\n"+paint.MarkError+" "+problem.Error()))
		}
		return paint.Wrap(width, line...)
	}}
	var keyless []choice
	for _, p := range s.router.List() {
		switch {
		case p.SignsIn:
			d.choices = append(d.choices, choice{
				label:  p.Name,
				detail: "sign in, and use your plan",
				do:     func() { s.signIn(p) },
			})
		case p.KeyVar == "":
			keyless = append(keyless, choice{
				label:  p.Name,
				detail: "a local model; needs no key",
				do:     func() { s.pickFrom(p) },
			})
		case p.Access == exarch.HasKey:
			d.choices = append(d.choices, choice{
				label:  p.Name,
				detail: "use the key in " + p.KeyVar,
				do:     func() { s.pickFrom(p) },
			})
		default:
			d.choices = append(d.choices, choice{label: p.Name, detail: "paste a key", do: func() { s.askKey(p) }})
		}
	}
	at := min(3, len(d.choices)) // where it is seen without scrolling
	d.choices = append(d.choices[:at:at], append(keyless, d.choices[at:]...)...)
	s.push(d)
}

func (s setup) back() { s.begin(nil) }

// step waits for work behind a dialog that lets the user give up. A failure goes back to the beginning.
func (s setup) step(d *dialog, work func(context.Context) (then func(), err error)) {
	ctx, cancel := context.WithCancel(s.ctx)
	d.decline = func() {
		cancel()
		s.back()
	}
	s.push(d)
	s.spawn(func() func() {
		then, err := work(ctx)
		return func() {
			if ctx.Err() != nil {
				return
			}
			cancel()
			s.drop(d)
			if err != nil {
				s.begin(err)
			} else {
				then()
			}
		}
	})
}

func (s setup) askKey(p exarch.Provider) {
	s.push(&dialog{
		title:   "Key for " + p.Name,
		secret:  true,
		decline: s.back,
		body:    words("It is kept in the system keychain or, where there is none, in a file that only you can read. " + p.KeyVar + " works too."),
		enter: func(key string) {
			s.step(&dialog{title: "Storing the key"}, func(ctx context.Context) (func(), error) {
				_, err := s.router.SaveKey(ctx, p.Name, "", key)
				return func() { s.use(p.Name, "") }, err
			})
		},
	})
}

func (s setup) signIn(p exarch.Provider) {
	d := &dialog{title: "Sign in with ChatGPT", body: words("Starting…")}
	s.step(d, func(ctx context.Context) (func(), error) {
		in, err := s.router.BeginSignIn(ctx, "")
		if err != nil {
			return nil, err
		}
		defer in.Close()
		exarch.OpenBrowser(in.URL)
		s.mail.post(func() { s.awaitBrowser(d, in, nil) })
		_, err = in.Finish(ctx)
		if errors.Is(err, exarch.ErrPlanDeclined) {
			err = fmt.Errorf("%w; sign in again to allow it, or use a key", err)
		}
		return func() { s.use(p.Name, "") }, err
	})
}

func (s setup) awaitBrowser(d *dialog, in *exarch.SignIn, problem error) {
	s.copy(in.URL)
	d.width, d.body = 0, func(width int) []paint.Row {
		rows := paint.Wrap(width, paint.Plain.Of("Continue in your browser, at this address, which has been copied:"))
		rows = append(append(rows, paint.Break(width, paint.Name.Of(in.URL))...), paint.Wrap(width, paint.Faint.Of(
			"A browser on another machine will end at a page that does not load. Paste that page's address here."))...)
		if problem != nil {
			rows = append(rows, paint.Wrap(width, paint.Bad.Of(paint.MarkError+" "+problem.Error()))...)
		}
		return rows
	}
	d.enter = func(address string) {
		d.input.Set("")
		s.push(d)
		if err := in.Return(address); err != nil {
			s.awaitBrowser(d, in, err)
		}
	}
}

func (s setup) pickFrom(p exarch.Provider) {
	s.step(&dialog{title: "Asking " + p.Name + " for its models"}, func(ctx context.Context) (func(), error) {
		models, err := s.router.Models(ctx, p.Name, false)
		if len(models) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s has no models yet; add one there, and try again", p.Name))
		}
		return func() {
			s.push(&dialog{title: "Model", filter: true, decline: s.back, enter: func(id string) { s.use(p.Name, id) },
				choices: modelChoices(models, "", func(m exarch.Model) { s.use(m.Provider, m.ID) })})
		}, nil
	})
}

func modelChoices(models []exarch.Model, current string, use func(exarch.Model)) (choices []choice) {
	for _, model := range models {
		c := choice{label: model.Name(), detail: tokens(model.Window) + " context", do: func() { use(model) }}
		if model.Metered {
			c.detail += fmt.Sprintf(" · $%.4g in, $%.4g out", model.Price.Input, model.Price.Output)
		}
		if c.label == current {
			c.detail = "in use · " + c.detail
			choices = append([]choice{c}, choices...)
		} else {
			choices = append(choices, c)
		}
	}
	return choices
}
