package policy

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// Flags are the user's choices about authority.
type Flags struct {
	Base         string
	Extend       string
	Restrict     []string
	Sandbox      string
	AddDirs      []string // PATH or PATH:ro
	AllowHosts   []string
	AllowSockets []string
	AllowPush    []string
	AllowOutside []string
	PassEnv      []string
	Open         []string // patterns of paths that a rule denies
	Ask          []string // of writes, exec, net and mcp
	Yes          bool
	Offline      bool
}

// Given reports whether any flag asks for a grant.
func (f Flags) Given() bool {
	lists := slices.Concat(f.Restrict, f.AddDirs, f.AllowHosts, f.AllowSockets, f.AllowPush, f.AllowOutside)
	lists = slices.Concat(lists, f.PassEnv, f.Open, f.Ask)
	return f.Base != "" || f.Extend != "" || f.Sandbox != "" || f.Offline || len(lists) > 0
}

// AskAbout lists the values of --ask.
func AskAbout() []string { return []string{"writes", "exec", "net", "mcp"} }

// Check finds the mistakes that show without reading any file.
func (f Flags) Check() error {
	if f.Base != "" && !slices.Contains(Profiles(), f.Base) {
		choices := strings.Join(Profiles(), ", ")
		if strings.HasSuffix(f.Base, ".ral") {
			choices += "; for a file of your own, use --extend or --restrict"
		}
		return fmt.Errorf("--base %s: there is no such profile; choose one of %s", f.Base, choices)
	}
	if f.Sandbox != "" && !slices.Contains(Sandboxes(), f.Sandbox) {
		choices := strings.Join(Sandboxes(), ", ")
		return fmt.Errorf("--sandbox %s: there is no such sandbox; choose one of %s", f.Sandbox, choices)
	}
	if f.Base == "dangerous" && isBuiltToGrant(f.Sandbox) {
		return fmt.Errorf("--base dangerous has no sandbox, so programs would not run in a %s; "+
			"leave it out, and use --yes to be asked nothing", f.Sandbox)
	}
	for _, what := range f.Ask {
		if !slices.Contains(AskAbout(), what) {
			return fmt.Errorf("--ask %s: choose from %s", what, strings.Join(AskAbout(), ", "))
		}
	}
	for _, host := range f.AllowHosts {
		if err := grant.CheckHost(hostOf(host)); err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
	}
	for _, pattern := range f.AllowPush {
		if err := grant.CheckPush(pattern); err != nil {
			return fmt.Errorf("--allow-push: %w", err)
		}
	}
	return nil
}

// hostOf lets the user paste a URL for its host.
func hostOf(text string) string {
	if u, err := url.Parse(text); err == nil && strings.Contains(text, "://") && u.Host != "" {
		return u.Host
	}
	return text
}

// userPath resolves a path as the user typed it. A shell leaves the ~ in --flag=~/x alone.
func userPath(frame grant.Frame, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = frame.Home + path[1:]
	} else if !filepath.IsAbs(path) {
		path = frame.Dir + string(filepath.Separator) + path
	}
	return grant.RealPath(path)
}

// absolute turns paths into places. The list is never nil, which in a grant would mean that it was left out.
func absolute(paths ...string) []grant.Place {
	places := []grant.Place{}
	for _, path := range paths {
		places = append(places, grant.Place{Anchor: "absolute", Path: path})
	}
	return places
}

// additions is what --add-dir, --allow-host and their like join to the base.
type additions struct {
	read, write, hosts []string
	push, outside, mcp []string
}

func (f Flags) additions(frame grant.Frame) (add additions, err error) {
	for _, dir := range f.AddDirs {
		path, readOnly := strings.CutSuffix(strings.TrimSuffix(dir, ":rw"), ":ro")
		real := userPath(frame, path)
		if _, err := os.Stat(real); err != nil || path == "" {
			return add, fmt.Errorf("--add-dir %s: there is no such directory", dir)
		}
		if readOnly {
			add.read = append(add.read, real)
		} else {
			add.write = append(add.write, real)
		}
	}
	for _, host := range f.AllowHosts {
		add.hosts = append(add.hosts, hostOf(host))
	}
	add.push = f.AllowPush
	add.outside = f.AllowOutside
	return add, nil
}

// joinTo widens a spec. An added directory counts as more of the project,
// so the programs in it may run if the project's may.
func (add additions) joinTo(spec grant.Spec) grant.Spec {
	var extension grant.Spec
	if len(add.read)+len(add.write) > 0 {
		extension.FS = &grant.FSSpec{Read: absolute(add.read...), Write: absolute(add.write...)}
		if runsProject(spec) {
			extension.Exec = &grant.ExecSpec{}
			for _, place := range slices.Concat(extension.FS.Read, extension.FS.Write) {
				extension.Exec.Allow = append(extension.Exec.Allow, grant.Target{Place: place, Dir: true})
			}
		}
	}
	if len(add.hosts) > 0 {
		extension.Net = &grant.NetSpec{Hosts: grant.NameSpec{Allow: add.hosts}}
	}
	// These only spare questions. A profile that lends none of the user's authority stays so.
	if len(add.push) > 0 && spec.Push != nil {
		extension.Push = &grant.NameSpec{Allow: add.push}
	}
	if len(add.outside) > 0 && spec.Outside != nil {
		extension.Outside = &grant.NameSpec{Allow: add.outside}
	}
	if len(add.mcp) > 0 && spec.MCP != nil && len(spec.MCP.Ask) > 0 {
		extension.MCP = &grant.NameSpec{Allow: add.mcp}
	}
	return spec.Join(extension)
}

// runsProject reports whether a spec lists a directory of the project's among its programs.
func runsProject(spec grant.Spec) bool {
	inProject := func(t grant.Target) bool { return t.Dir && t.Place.Anchor == "project" }
	return spec.Exec != nil && slices.ContainsFunc(spec.Exec.Allow, inProject)
}

// sockets returns the real paths that --allow-socket names.
func (f Flags) sockets(frame grant.Frame) (paths []string, err error) {
	for _, socket := range f.AllowSockets {
		real := userPath(frame, strings.TrimPrefix(socket, "unix://"))
		if info, err := os.Stat(real); err != nil || info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("--allow-socket %s: there is no Unix socket there", socket)
		}
		paths = append(paths, real)
	}
	return paths, nil
}

// askLayer turns the allowances of base that --ask names into questions. Caches are left alone.
func (f Flags) askLayer(base grant.Spec) (spec grant.Spec) {
	root := grant.Place{Anchor: "absolute", Path: "/"}
	if slices.Contains(f.Ask, "writes") {
		spec.FS = &grant.FSSpec{Ask: []grant.Place{root}}
		if base.FS != nil && (base.FS.Read != nil || base.FS.Write != nil) {
			isCache := func(p grant.Place) bool { return p.Anchor == "build-cache" }
			spec.FS.Ask = slices.DeleteFunc(slices.Clone(base.FS.Write), isCache)
		}
	}
	if slices.Contains(f.Ask, "exec") {
		spec.Exec = &grant.ExecSpec{Ask: []grant.Target{{Place: root, Dir: true}}}
	}
	if slices.Contains(f.Ask, "net") {
		spec.Net = &grant.NetSpec{Hosts: grant.NameSpec{Ask: []string{"*:*"}}}
	}
	if slices.Contains(f.Ask, "mcp") {
		spec.MCP = &grant.NameSpec{Ask: []string{"*"}}
	}
	if slices.Contains(f.Ask, "exec") {
		spec.Outside = &grant.NameSpec{Ask: []string{"*"}}
	}
	return spec.Lending()
}
