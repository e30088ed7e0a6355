package policy

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Diagnosis is how one back end fared on this machine.
type Diagnosis struct {
	sandbox.Level
	Err  error
	Cure string // what to run, if that is known
}

// Diagnose tries a real program in the back end that was chosen,
// or else in each that exarch might choose, in the order of preference.
func Diagnose(ctx context.Context, chosen string, settings sandbox.Settings) []Diagnosis {
	options := Options{Flags: Flags{Sandbox: chosen}, Settings: settings}
	kinds := []string{options.sandboxKind()}
	if kinds[0] == "auto" {
		kinds = []string{warden.Namespaces, warden.Landlock}
	}
	var all []Diagnosis
	for _, kind := range kinds {
		options.Sandbox = kind
		level, err := trySandbox(ctx, options)
		level.Name = kind
		all = append(all, Diagnosis{Level: level, Err: err, Cure: cureFor(err)})
	}
	return all
}

// cureFor returns the commands that would make a sandbox work, if they are known.
func cureFor(err error) string {
	if !errors.Is(err, warden.ErrAppArmor) {
		return ""
	}
	self, _ := os.Executable()
	return "To allow them for this program alone:\n" +
		`  printf '%s\n' 'abi <abi/4.0>,' 'profile exarch "` + self + `" flags=(unconfined) { userns, }'` +
		" | sudo tee /etc/apparmor.d/exarch\n" +
		"  sudo apparmor_parser -r /etc/apparmor.d/exarch"
}

// trySandbox starts a session of its own that may only read a new directory, and probes it.
func trySandbox(ctx context.Context, options Options) (sandbox.Level, error) {
	dir, err := os.MkdirTemp("", "exarch-doctor-")
	if err != nil {
		return sandbox.Level{}, err
	}
	defer os.RemoveAll(dir)

	env := []string{"PATH=" + os.Getenv("PATH")}
	var w *guard.World
	session := guard.New(guard.Options{
		Frame:  grant.NewFrame(dir, env),
		Imaged: options.Settings.Image != "",
		Backend: func(hooks sandbox.Hooks) sandbox.Backend {
			return startBackend(options, hooks, func() (sandbox.Reach, error) { return reachOf(w), nil })
		},
	})
	defer session.Close()
	spec := grant.Spec{FS: &grant.FSSpec{Read: absolute(dir)}, Net: &grant.NetSpec{Offline: true}}
	w, err = session.Under("", spec, dir)
	if err != nil {
		return sandbox.Level{}, err
	}

	level, err := session.Sandbox().Level()
	if err != nil {
		return level, err
	}
	return level, probe(ctx, w, dir, env)
}

// probe has a confined program write in its scratch, where it may, and in dir, where it may not.
func probe(ctx context.Context, w *guard.World, dir string, env []string) error {
	inside := filepath.Join(w.TempDir(), "probe")
	outside := filepath.Join(dir, "probe")
	argv := []string{"sh", "-c", `true > "$0"; true > "$1"`, inside, outside}
	if _, err := w.Run(ctx, world.Command{Argv: argv, Dir: dir, Env: env}); err != nil {
		return err
	}
	if _, err := os.Stat(inside); err != nil {
		return errors.New("a confined program could not write its own scratch")
	}
	if _, err := os.Stat(outside); err == nil {
		return errors.New("a confined program wrote outside its grant")
	}
	return nil
}
