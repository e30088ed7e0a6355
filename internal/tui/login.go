package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
)

// localProvidersAt is where in the list the providers that need no key go, so that they are seen without scrolling.
const localProvidersAt = 3

// A login leads the user through the dialogs that end with a provider or a model to use.
type login struct {
	background *background
	terminal   *terminal
	prompt     *promptEditor
	dialogs    *dialogStack

	providers *exarch.Providers
	offered   []exarch.Provider
	// onChosen gets an empty model if the provider's usual one will do.
	onChosen func(provider, model string)
	// onCancel may be nil.
	onCancel func()
}

// newLogin reads the stored accounts, so it is called in the background.
func (o *opener) newLogin(providers *exarch.Providers) *login {
	return &login{
		background: o.background,
		terminal:   o.terminal,
		prompt:     o.prompt,
		dialogs:    o.dialogs,
		providers:  providers,
		offered:    providers.List(),
	}
}

// prepareFirstLogin is called in the background when no session could
// start for want of a model. It returns the callback that asks for one.
func (o *opener) prepareFirstLogin(ctx context.Context, s *exarch.Setup, options exarch.Options, cause error) callback {
	providers, err := s.Providers(ctx)
	if err != nil {
		return o.giveUp(err)
	}
	l := o.newLogin(providers)
	l.onCancel = o.giveUp(cause)
	l.onChosen = func(provider, model string) {
		options.Provider = provider
		options.Model = model
		o.open(openRequest{options: options, savesModel: true})
	}

	problem := cause
	if errors.Is(cause, exarch.ErrNoModel) {
		problem = nil // a newcomer has done nothing wrong
	}
	return func() {
		o.showWelcome()
		l.chooseProvider(problem)
	}
}

// loginAgain is for a session that is open.
func (o *opener) loginAgain() {
	own := o.connection.own
	o.connection.runBesideJob(func(context.Context, session) (callback, error) {
		l := o.newLogin(own.Providers())
		l.onChosen = o.reopenWithModel
		return l.startOver, nil
	})
}

// reopenWithModel opens the session anew, since stored keys are read only then.
func (o *opener) reopenWithModel(provider, model string) {
	if !o.connection.requireIdle() {
		return
	}
	options := o.connection.reopenOptions()
	options.Provider = provider
	options.Model = model
	o.reopen(openRequest{options: options, savesModel: true})
}

func (l *login) startOver() { l.chooseProvider(nil) }

// chooseProvider is the first dialog. It shows what went wrong with the last try, unless problem is nil.
func (l *login) chooseProvider(problem error) {
	text := paint.Line{paint.Plain.Of("Sign in, give a provider's key, or use a model on this machine.")}
	if problem != nil {
		text = append(text, paint.Plain.Of("\n"), problemSpan(problem))
	}
	l.dialogs.push(&dialog{
		title:      "Choose a model",
		body:       paragraph(text...),
		choices:    l.providerChoices(),
		filterable: true,
		onCancel:   l.onCancel,
	})
}

func problemSpan(problem error) paint.Span {
	return paint.Bad.Of(paint.MarkError + " " + problem.Error())
}

func (l *login) providerChoices() []choice {
	var hosted, local []choice
	for _, provider := range l.offered {
		offer := func(detail string, next func(exarch.Provider)) choice {
			return choice{label: provider.Name, detail: detail, onChoose: func() { next(provider) }}
		}
		switch {
		case provider.SignsIn:
			hosted = append(hosted, offer("sign in, and use your plan", l.signIn))
		case provider.KeyVar == "":
			local = append(local, offer("a local model; needs no key", l.chooseModel))
		case provider.Access == exarch.HasKey:
			hosted = append(hosted, offer("use the key in "+provider.KeyVar, l.chooseModel))
		default:
			hosted = append(hosted, offer("paste a key", l.askForKey))
		}
	}
	return slices.Insert(hosted, min(localProvidersAt, len(hosted)), local...)
}

// waitBehind runs work in the background, behind a dialog that lets the user give up. A failure starts over.
func (l *login) waitBehind(waiting *dialog, work func(context.Context) (callback, error)) {
	ctx, cancel := context.WithCancel(l.background.ctx)
	waiting.onCancel = func() {
		cancel()
		l.startOver()
	}
	l.dialogs.push(waiting)

	l.background.run(func() callback {
		then, err := work(ctx)
		return func() {
			if ctx.Err() != nil {
				return
			}
			cancel()
			l.dialogs.remove(waiting)
			if err != nil {
				l.chooseProvider(err)
				return
			}
			then()
		}
	})
}

func (l *login) askForKey(provider exarch.Provider) {
	save := func(key string) {
		l.waitBehind(&dialog{title: "Storing the key"}, func(ctx context.Context) (callback, error) {
			_, err := l.providers.SaveKey(ctx, provider.Name, "", key)
			return func() { l.onChosen(provider.Name, "") }, err
		})
	}
	explanation := "It is kept in the system keychain or, where there is none, in a file that only you can read. " +
		provider.KeyVar + " works too."
	l.dialogs.push(&dialog{
		title:    "Key for " + provider.Name,
		body:     textBody(explanation),
		masked:   true,
		onText:   save,
		onCancel: l.startOver,
	})
}

func (l *login) signIn(provider exarch.Provider) {
	waiting := &dialog{title: "Sign in with ChatGPT", body: textBody("Starting…")}
	l.waitBehind(waiting, func(ctx context.Context) (callback, error) {
		signIn, err := l.providers.BeginSignIn(ctx, "")
		if err != nil {
			return nil, err
		}
		defer signIn.Close()
		exarch.OpenBrowser(signIn.URL)
		l.background.post(func() { l.showAddress(waiting, signIn, nil) })

		_, err = signIn.Finish(ctx)
		if errors.Is(err, exarch.ErrPlanDeclined) {
			err = fmt.Errorf("%w; sign in again to allow it, or use a key", err)
		}
		return func() { l.onChosen(provider.Name, "") }, err
	})
}

// showAddress has the waiting dialog show where to sign in, and take the address at which the browser ended.
func (l *login) showAddress(waiting *dialog, signIn *exarch.SignIn, problem error) {
	const (
		instruction = "Continue in your browser, at this address, which has been copied:"
		ifRemote    = "A browser on another machine will end at a page that does not load. " +
			"Paste that page's address here."
	)
	l.prompt.hint = l.terminal.copy(signIn.URL)
	waiting.setBody(func(width int) []paint.Row {
		rows := paint.Wrap(width, paint.Plain.Of(instruction))
		rows = append(rows, paint.Break(width, paint.Name.Of(signIn.URL))...)
		rows = append(rows, paint.Wrap(width, paint.Faint.Of(ifRemote))...)
		if problem != nil {
			rows = append(rows, paint.Wrap(width, problemSpan(problem))...)
		}
		return rows
	})
	waiting.onText = func(address string) {
		// Enter has closed the dialog, but the wait goes on.
		waiting.input.Set("")
		l.dialogs.push(waiting)
		if err := signIn.Return(address); err != nil {
			l.showAddress(waiting, signIn, err)
		}
	}
}

func (l *login) chooseModel(provider exarch.Provider) {
	waiting := &dialog{title: "Asking " + provider.Name + " for its models"}
	l.waitBehind(waiting, func(ctx context.Context) (callback, error) {
		// A list that comes with an error has the models that the config names, which will do.
		models, err := l.providers.Models(ctx, provider.Name, false)
		if len(models) > 0 {
			return func() { l.dialogs.push(l.modelDialog(provider, models)) }, nil
		}
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s has no models yet; add one there, and try again", provider.Name)
	})
}

func (l *login) modelDialog(provider exarch.Provider, models []exarch.Model) *dialog {
	return &dialog{
		title:      "Model",
		choices:    modelChoices(models, func(model exarch.Model) { l.onChosen(model.Provider, model.ID) }),
		filterable: true,
		onText:     func(id string) { l.onChosen(provider.Name, id) },
		onCancel:   l.startOver,
	}
}

func modelChoices(models []exarch.Model, onChoose func(exarch.Model)) (choices []choice) {
	for _, model := range models {
		detail := tokenCount(model.Window) + " context"
		if model.Metered {
			detail += fmt.Sprintf(" · $%.4g in, $%.4g out", model.Price.Input, model.Price.Output)
		}
		choices = append(choices, choice{label: model.Name(), detail: detail, onChoose: func() { onChoose(model) }})
	}
	return choices
}
