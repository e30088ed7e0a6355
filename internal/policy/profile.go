package policy

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy/toolchain"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral"
)

// DefaultProfile is the base when the user names none.
const DefaultProfile = "reasonable"

//go:embed profiles/*.ral
var profiles embed.FS

// Profiles lists the values of --base.
func Profiles() []string {
	return []string{DefaultProfile, "edit-only", "read-only", "minimal", "confined", "dangerous"}
}

// ProfileSource returns the text of a profile.
func ProfileSource(name string) (string, error) {
	source, err := profiles.ReadFile("profiles/" + name + ".ral")
	if err != nil {
		return "", fmt.Errorf("there is no profile %q", name)
	}
	return string(source), nil
}

// Profile returns one of [Profiles] as it applies on this machine, to narrow a world with.
func (a *Authority) Profile(ctx context.Context, name string) (grant.Spec, error) {
	source, err := ProfileSource(name)
	if err != nil {
		return grant.Spec{}, err
	}
	spec, err := evaluate(ctx, name+".ral", source)
	if err != nil {
		return spec, err
	}
	if name == "minimal" {
		// Whichever shell /bin/sh is on this machine must not be denied under its own name.
		sh := filepath.Base(grant.RealPath("/bin/sh"))
		spec.Exec.Deny = slices.DeleteFunc(spec.Exec.Deny, func(t grant.Target) bool { return t.Name == sh })
	}
	if spec.FS == nil {
		return spec, nil
	}
	return spec.Join(a.toolchainExtension(name)), nil
}

// toolchainExtension returns what a profile needs that no file can say:
// where the user's toolchains keep their certificates, caches and settings.
func (a *Authority) toolchainExtension(profile string) grant.Spec {
	read := a.toolchains.Certificates()
	readsToolchains := profile == DefaultProfile || profile == "edit-only" || profile == "read-only"
	if readsToolchains {
		read = append(read, a.toolchains.Readable()...)
		for _, selector := range grant.Selectors() {
			read = append(read, a.frame.Programs(selector)...)
		}
	}
	if readsToolchains && profile != DefaultProfile { // the default may run these, and so read them
		read = append(read, a.toolchains.Installed()...)
	}
	extension := grant.Spec{FS: &grant.FSSpec{Read: absolute(read...)}}
	if readsToolchains {
		extension.FS.Deny = a.secretsIn(a.frame.Programs("libraries"))
	}
	if profile != DefaultProfile {
		return extension
	}
	extension.FS.Offers = a.siblings()
	for _, offer := range extension.FS.Offers {
		extension.FS.Deny = append(extension.FS.Deny, a.secretsIn([]string{offer.Path})...)
	}
	extension.Exec = &grant.ExecSpec{}
	for _, place := range absolute(a.toolchains.Installed()...) {
		extension.Exec.Allow = append(extension.Exec.Allow, grant.Target{Place: place, Dir: true})
	}
	a.addGitHelpers(&extension)
	if helper := a.toolchains.Helper(); helper != "" {
		extension.Exec.Allow = append(extension.Exec.Allow, grant.Target{Place: absolute(helper)[0]})
	}
	return extension
}

// secretsIn lists the files with credentials in directories that are granted for their code alone.
func (a *Authority) secretsIn(dirs []string) []grant.Place {
	added := slices.Concat(a.added.read, a.added.write)
	isAdded := func(file string) bool { return grant.WithinAny(file, added) }
	return absolute(slices.DeleteFunc(toolchain.Secrets(dirs), isAdded)...)
}

const maxProfile = 1 << 20

// A profileLoader evaluates the user's own profiles, and notes the files that they came from.
type profileLoader struct {
	frame grant.Frame
	files []string // real paths
}

// load evaluates the file that the user typed after a flag.
func (l *profileLoader) load(ctx context.Context, flag, typed string) (grant.Spec, error) {
	path := userPath(l.frame, typed)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		l.files = append(l.files, path)
	} else if filepath.IsAbs(typed) {
		path = typed // a pipe, as in <(...), has no real path
	}

	source, err := readProfile(path)
	if err == nil {
		return evaluate(ctx, typed, source)
	}
	if slices.Contains(Profiles(), typed) {
		return grant.Spec{}, fmt.Errorf("%s takes a file; for the profile of that name, use --base %s", flag, typed)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return grant.Spec{}, fmt.Errorf("%s %s: %w", flag, typed, err)
}

func readProfile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxProfile+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxProfile {
		return "", errors.New("it is larger than 1 MiB, which no profile is")
	}
	return textfile.Decode(data)
}

// evaluate runs a profile's source with no authority, and returns the grant that it gives.
func evaluate(ctx context.Context, name, source string) (grant.Spec, error) {
	spec, err := ral.LoadGrant(ctx, name, source)
	if err != nil || spec == nil {
		return grant.Spec{}, err
	}
	if err := spec.Check(); err != nil {
		return grant.Spec{}, fmt.Errorf("%s: %w", name, err)
	}
	return *spec, nil
}
