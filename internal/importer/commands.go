package importer

// This file decides how a server that is a program is started, and in what sandbox.

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/state"
)

// firstStart is how many seconds a package gets to start. Its sandbox has a cache of its own, which starts empty.
const firstStart = 120

func (s *survey) takeCommand(from source, found *server, command string, args []scalar, env map[string]scalar) {
	if command == "" {
		return
	}
	found.Command = []string{s.fillPlaces(from, strings.TrimSpace(command))}
	for _, arg := range args {
		found.Command = append(found.Command, s.fillPlaces(from, string(arg)))
	}
	// A file that was written on Windows starts its server through cmd.
	isWrapped := command == "cmd" && len(args) > 1 && strings.EqualFold(string(args[0]), "/c")
	if isWrapped && filepath.Separator == '/' {
		found.Command = found.Command[2:]
	}
	found.env = map[string]string{}
	for name, written := range env {
		text := s.fillPlaces(from, string(written))
		if text != string(written) && strings.HasPrefix(text, ".") && from.project != "" {
			text = filepath.Join(from.project, text) // exarch gives ./ a meaning only in arguments
		}
		if only, fallback := onlyVariable(text); only == name && fallback == "" {
			found.PassEnv = append(found.PassEnv, name)
		} else {
			found.env[name] = text
		}
	}
}

// writeCommand adds to an entry how a server is started.
func (s *survey) writeCommand(from source, found *server, entry *record) error {
	program := filepath.Base(found.Command[0])
	runsProject := from.project != "" && (found.Dir != "" || s.namesProjectFile(found.Command))
	if from.isRepository && !isPackage(found.Command) {
		runsProject = true
	}
	isConfined := from.isRepository || runsProject
	if isConfined && (program == "docker" || program == "podman") {
		return errors.New("it would run in a sandbox, where " + program + " cannot; " +
			"if you trust it with your whole machine, add it by hand")
	}
	if runsProject && found.Dir == "" {
		found.Dir = "."
	}
	if isConfined && isPackage(found.Command) {
		found.timeout = max(found.timeout, firstStart)
	}
	hosts := found.hosts()
	if err := found.resolveInShell(); err != nil {
		return err
	}

	entry.addText("command", found.Command[0])
	entry.addList("args", found.Command[1:])
	entry.addText("dir", found.Dir)
	entry.addTable("env", found.env)
	entry.addList("pass-env", found.PassEnv)
	const confinement = "[fs: [write: [`project .]], net: `hosts [allow: %s]]"
	switch {
	case runsProject:
		entry.add("grant", fmt.Sprintf(confinement, list(append([]string{grant.Registries}, hosts...))))
		found.notes = append(found.notes, "it may run code that the agent can change, "+
			"so its sandbox reaches only the hosts in its `grant`; add any that it needs")
	case isConfined:
		entry.add("grant", fmt.Sprintf(confinement, list(append([]string{grant.Registries, "*"}, hosts...))))
		found.notes = append(found.notes, "its sandbox has the project and any public host; you can narrow its `grant`")
	default:
		found.notes = append(found.notes, "it runs outside the sandbox, and starts in the project only with a `dir`")
	}
	return nil
}

// namesProjectFile reports whether a command would run or read a file that the agent can write.
func (s *survey) namesProjectFile(argv []string) bool {
	return slices.ContainsFunc(argv, func(arg string) bool {
		path := arg
		if !filepath.IsAbs(arg) {
			path = filepath.Join(s.Project, arg)
		}
		// The project itself is only what the server is to work on, and a bare word may be a subcommand.
		isPath := strings.ContainsAny(arg, "./")
		return isPath && path != s.Project && grant.Within(path, s.Project) && state.Exists(path)
	})
}

// isPackage reports whether a command fetches a package and runs that, which needs nothing from the project.
func isPackage(argv []string) bool {
	args := argv[1:]
	isFetched := func(arg string) bool { return arg == "-y" || arg == "--yes" || strings.Contains(arg, "@") }
	switch filepath.Base(argv[0]) {
	case "uvx":
		at := slices.Index(args, ".")
		return at < 0 || (at > 0 && !slices.Contains([]string{"--from", "--with", "--with-editable"}, args[at-1]))
	case "npx", "bunx", "pnpx":
		return slices.ContainsFunc(args, isFetched)
	case "pnpm", "yarn":
		return len(args) > 0 && args[0] == "dlx"
	case "pipx":
		return len(args) > 0 && args[0] == "run"
	}
	return false
}

// hosts lists those that a server's arguments and variables have web addresses for.
func (found *server) hosts() (hosts []string) {
	texts := slices.Clone(found.Command)
	for _, name := range sortedKeys(found.env) {
		texts = append(texts, found.env[name])
	}
	for _, text := range texts {
		if at := strings.Index(text, "http"); at >= 0 {
			address, err := url.Parse(text[at:])
			if err == nil && address.Host != "" && grant.CheckHost(address.Host) == nil {
				hosts = append(hosts, address.Host)
			}
		}
	}
	return config.Distinct(hosts)
}

// resolveInShell has sh start a server whose definition has variables, so that they are read each time, as they were.
func (found *server) resolveInShell() error {
	var words []string
	var names []string
	for _, name := range sortedKeys(found.env) {
		word, used := shellWord(found.env[name])
		if len(used) == 0 {
			continue
		}
		if !isVariableName(name) {
			return fmt.Errorf("%q cannot be the name of a variable", name)
		}
		words = append(words, name+"="+word)
		names = append(names, used...)
		delete(found.env, name)
	}
	words = append(words, "exec")
	// The other arguments stay arguments, in which exarch knows what ./ and ~/ mean.
	var plain []string
	for _, arg := range found.Command {
		word, used := shellWord(arg)
		if len(used) == 0 {
			word = fmt.Sprintf(`"${%d}"`, len(plain))
			plain = append(plain, arg)
		}
		words = append(words, word)
		names = append(names, used...)
	}
	if len(names) > 0 {
		found.Command = append([]string{"sh", "-c", strings.Join(words, " ")}, plain...)
	}
	found.PassEnv = slices.Compact(slices.Sorted(slices.Values(append(found.PassEnv, names...))))
	return nil
}
