package policy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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

// Diagnose tries the back end that was chosen, or else each that exarch might choose, in the order of preference, with a real program.
func Diagnose(ctx context.Context, chosen string, settings sandbox.Settings) []Diagnosis {
	kinds := []string{Options{Flags: Flags{Sandbox: chosen}, Settings: settings}.sandboxKind()}
	if kinds[0] == "auto" {
		kinds = []string{warden.Namespaces, warden.Landlock}
	}
	var all []Diagnosis
	for _, kind := range kinds {
		var d Diagnosis
		d.Level, d.Err = try(ctx, Options{Flags: Flags{Sandbox: kind}, Settings: settings})
		if d.Err != nil && strings.Contains(d.Err.Error(), "AppArmor") {
			self, _ := os.Executable()
			d.Cure = fmt.Sprintf(appArmorCure, self)
		}
		d.Name = kind
		all = append(all, d)
	}
	return all
}

const appArmorCure = `To allow them for this program alone:
  printf '%%s\n' 'abi <abi/4.0>,' 'profile exarch "%s" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/exarch
  sudo apparmor_parser -r /etc/apparmor.d/exarch`

// try has a confined program write where it may, and where it may not.
func try(ctx context.Context, options Options) (sandbox.Level, error) {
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
	w, err = session.Under("", grant.Spec{
		FS:  &grant.FSSpec{Read: absolute(dir)},
		Net: &grant.NetSpec{Offline: true},
	}, dir)
	if err != nil {
		return sandbox.Level{}, err
	}
	level, err := session.Sandbox().Level()
	if err != nil {
		return level, err
	}
	inside := filepath.Join(w.TempDir(), "probe")
	outside := filepath.Join(dir, "probe")
	if _, err := w.Run(ctx, world.Command{
		Argv: []string{"sh", "-c", `true > "$0"; true > "$1"`, inside, outside},
		Dir:  dir,
		Env:  env,
	}); err != nil {
		return level, err
	}
	if _, err := os.Stat(inside); err != nil {
		return level, errors.New("a confined program could not write its own scratch")
	}
	if _, err := os.Stat(outside); err == nil {
		return level, errors.New("a confined program wrote outside its grant")
	}
	return level, nil
}
