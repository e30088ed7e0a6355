package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Cargo merges the .cargo/config.toml of every directory above a project, and then the one in its home unless it has
// passed that on the way. It joins their lists, and stops at a file that it cannot read.

// cargoSettings say how Cargo is to get the user's settings, each once and without their tokens.
type cargoSettings struct {
	// above are the files in the directories above the project, the nearest first.
	above []string
	// users is the file in the user's CARGO_HOME, which may be one of those.
	users string
	// buildsOutside says that one of them sends builds to a directory outside the project, or that a workspace does.
	buildsOutside bool
}

func (t *Toolchains) findCargoSettings() (found cargoSettings) {
	for _, file := range t.above().files {
		dir := filepath.Dir(file)
		if filepath.Base(dir) == ".cargo" && grant.Within(t.frame.Project, filepath.Dir(dir)) {
			found.above = append(found.above, file)
		}
		if filepath.Base(file) == "Cargo.toml" && strings.Contains(readSmall(file), "[workspace") {
			found.buildsOutside = found.buildsOutside || !t.isCargoWorkspace()
		}
	}
	if files := t.usersOwn(t.cargoConfigs()...); len(files) > 0 {
		found.users = files[0]
	}
	for _, file := range append(slices.Clone(found.above), found.users) {
		var settings struct {
			Build struct {
				TargetDir string `toml:"target-dir"`
			}
		}
		toml.Unmarshal([]byte(readSmall(file)), &settings)
		found.buildsOutside = found.buildsOutside || settings.Build.TargetDir != ""
	}
	return found
}

// isCargoWorkspace reports whether the project is a workspace itself, so that Cargo looks no further for one.
func (t *Toolchains) isCargoWorkspace() bool {
	return strings.Contains(readSmall(filepath.Join(t.frame.Project, "Cargo.toml")), "[workspace")
}

// firstUnreadable returns the index of the nearest file above the project that Cargo would stop at, or -1.
func (s cargoSettings) firstUnreadable(stack grant.Stack) int {
	return slices.IndexFunc(s.above, func(file string) bool { return !allows(stack, grant.Read, grant.RealPath(file)) })
}

// cargoConfig returns the settings for Cargo's stand-in home: the user's own, and those above the project
// that Cargo will not reach.
func (t *Toolchains) cargoConfig(stack grant.Stack) string {
	settings := t.cargoSettings()
	reached, unreached := settings.above, []string(nil)
	if first := settings.firstUnreadable(stack); first >= 0 {
		reached, unreached = settings.above[:first], settings.above[first:]
	}
	merged := map[string]any{}
	for _, file := range slices.Backward(namelist.Union(unreached, []string{settings.users})) {
		var table map[string]any
		toml.Unmarshal([]byte(readSmall(file)), &table)
		// The rest of a file that Cargo reaches is still needed in a directory that is not below it.
		mergeTables(merged, table, !slices.Contains(reached, file))
	}
	text, _ := toml.Marshal(merged)
	return sanitize(string(text))
}

// mergeTables merges a nearer file's settings into a farther one's, as Cargo does.
func mergeTables(into, nearer map[string]any, withLists bool) {
	for name, value := range nearer {
		switch value := value.(type) {
		case map[string]any:
			if variable, ok := value["value"].(string); ok && isCredential(name+"="+variable) {
				continue // of [env], where the name and the value would be on different lines
			}
			table, isTable := into[name].(map[string]any)
			if !isTable {
				table = map[string]any{}
			}
			mergeTables(table, value, withLists)
			into[name] = table
		case []any:
			if withLists {
				farther, _ := into[name].([]any)
				into[name] = append(farther, value...)
			}
		default:
			into[name] = value
		}
	}
}

// cargoEnviron keeps Cargo from the files that it may not read.
func (t *Toolchains) cargoEnviron(set map[string]string, stack grant.Stack) {
	settings := t.cargoSettings()
	if first := settings.firstUnreadable(stack); first >= 0 {
		holder := filepath.Dir(filepath.Dir(settings.above[first]))
		below, _ := filepath.Rel(holder, t.frame.Project)
		next, _, _ := strings.Cut(below, string(filepath.Separator))
		// Cargo's search goes no higher than this directory. It has no other way to say so.
		set["__CARGO_TEST_ROOT"] = filepath.Join(holder, next)
	}
}

// WithCargoTarget has Cargo build in the project's cache, if it would otherwise build where it may not write.
// It is for the shell's own environment, where a copy of the project finds the variable and keeps its builds apart.
func (t *Toolchains) WithCargoTarget(env []string, stack grant.Stack) []string {
	const variable = "CARGO_TARGET_DIR"
	isConfined := !allows(stack, grant.Write, t.frame.Home) && allows(stack, grant.Write, t.frame.BuildCache)
	if !isConfined || grant.Getenv(env, variable) != "" || !t.cargoSettings().buildsOutside {
		return env
	}
	return guard.Setenv(env, variable, t.frame.BuildCache+"/"+outputPlace(variable))
}

// crateEntries returns the user's downloads of the crates that the project has locked, with what the index says of
// them. There are too many others to link.
func (t *Toolchains) crateEntries(stack grant.Stack) (entries []entry) {
	locks := t.manifests("Cargo.lock")
	if len(locks) == 0 || !t.isUsers(t.cargoHome()) {
		return nil
	}
	shared := sharing{from: grant.RealPath(t.cargoHome()), to: "cargo", stack: stack}
	registries := namesIn(filepath.Join(shared.from, "registry/cache"))
	for _, file := range locks {
		var lock struct {
			Package []struct{ Name, Version string }
		}
		toml.Unmarshal([]byte(readSmall(file)), &lock)
		for _, crate := range lock.Package {
			archive := crate.Name + "-" + crate.Version + ".crate"
			if crate.Name == "" || strings.ContainsAny(archive, `/\`) || strings.Contains(crate.Name, ".") {
				continue
			}
			for _, registry := range registries {
				download := filepath.Join(shared.from, "registry/cache", registry, archive)
				if _, err := os.Stat(download); err == nil {
					entries = append(entries, shared.links([]string{download})...)
				}
				index := filepath.Join(shared.from, "registry/index", registry, ".cache", indexPath(crate.Name))
				entries = append(entries, shared.copies([]string{index})...)
			}
		}
	}
	return entries
}

// indexPath returns where a registry's index has a crate.
func indexPath(name string) string {
	name = strings.ToLower(name)
	switch len(name) {
	case 1:
		return "1/" + name
	case 2:
		return "2/" + name
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}
