package policy

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/container"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/seatbelt"
	"github.com/exarch-go/exarch/sandbox/vm"
	"github.com/exarch-go/exarch/sandbox/warden"
)

// Sandboxes lists the values of --sandbox.
func Sandboxes() []string {
	return []string{
		"auto", warden.Namespaces, warden.Landlock, seatbelt.Kind, container.Kind, vm.Kind, sandbox.External,
	}
}

// sandboxKind is the flag's choice, or else the config's.
func (o Options) sandboxKind() string {
	kind := cmp.Or(o.Sandbox, o.Settings.Kind, "auto")
	if kind == "auto" && runtime.GOOS == "darwin" {
		return seatbelt.Kind
	}
	return kind
}

// isBuiltToGrant reports whether a kind of sandbox cannot start before the grant is known.
func isBuiltToGrant(kind string) bool { return kind == container.Kind || kind == vm.Kind }

func startBackend(o Options, hooks sandbox.Hooks, reach func() (sandbox.Reach, error)) sandbox.Backend {
	switch kind := o.sandboxKind(); kind {
	case sandbox.External:
		return sandbox.Direct{}
	case seatbelt.Kind:
		return seatbelt.Start(hooks)
	case container.Kind:
		return container.Start(container.Options{Hooks: hooks, Settings: o.Settings, Reach: reach})
	case vm.Kind:
		return vm.Start(vm.Options{Settings: o.Settings, Reach: reach}, hooks)
	case "auto":
		return warden.Start(warden.Options{Hooks: hooks, MaxLandlock: o.MaxLandlock, Over: o.Copy.Overlay})
	default:
		return warden.Start(warden.Options{Hooks: hooks, Kind: kind, MaxLandlock: o.MaxLandlock, Over: o.Copy.Overlay})
	}
}

// backend starts the session's sandbox, perhaps before Open has worked out the grant.
func (a *Authority) backend(hooks sandbox.Hooks) sandbox.Backend {
	if a.options.Backend != nil {
		return a.options.Backend(hooks)
	}
	return startBackend(a.options, hooks, func() (sandbox.Reach, error) {
		<-a.granted
		if a.reach.Regions == nil {
			return a.reach, errors.New("the session did not start")
		}
		return a.reach, nil
	})
}

// reachOf returns what a container or a virtual machine gets: a world's grant, and every agent's scratch.
func reachOf(w *guard.World) sandbox.Reach {
	stack := w.Stack()
	stack = stack.Accepting(stack.Offers()...) // a yes may come later, and the sandbox inside waits for it
	scratch := filepath.Dir(w.TempDir())
	stack.Scratch = []string{scratch}
	return sandbox.Reach{Regions: stack.Regions(), Dir: w.Frame.Dir, Temp: w.Frame.Anchor("tempdir"), Scratch: scratch}
}
