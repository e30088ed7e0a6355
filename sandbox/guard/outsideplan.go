package guard

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/inuse"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/sandbox/world"
)

// shownInputLines is how much of a program's input a question shows.
const shownInputLines = 40

// An outsidePlan is how one program would run outside the sandbox, and each way in which the agent could steer it.
type outsidePlan struct {
	*programs
	args  []string
	dir   string
	env   []string
	stdin io.Reader

	program  string
	input    []byte
	warnings []string // for the user
	notes    []string // for the model
}

// make finds the program, and looks at all that it would be given.
func (o *outsidePlan) make(ctx context.Context) error {
	if err := o.findProgram(); err != nil {
		return err
	}
	if o.paths.unrestricted {
		return nil
	}
	if o.mayBePlanted(o.program) {
		o.warn("the agent can change the program itself")
	}
	for _, interpreter := range interpretersOf(o.program) {
		if strings.Contains(interpreter, "/") && o.mayBePlanted(join(o.dir, interpreter)) {
			o.warn("the agent can change its interpreter, %s", interpreter)
		}
	}
	for _, arg := range o.args[1:] {
		o.lookAtArgument(arg)
	}
	for _, pair := range o.env {
		o.lookAtVariable(pair)
	}
	if level, _ := o.sandbox.get().Level(); level.Name == "landlock" && o.options.saver == nil {
		o.warn("without undo, this sandbox cannot keep the agent's other programs from git's config meanwhile")
	}
	return o.takeInput(ctx)
}

func (o *outsidePlan) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(o.warnings, warning) {
		o.warnings = append(o.warnings, warning)
	}
}

// findProgram prefers the part of the user's PATH that the agent cannot write.
// A program that is found there gets only that part, since it may start others by name.
func (o *outsidePlan) findProgram() (err error) {
	machine := &finder{options: o.options, reporter: o.reporter, paths: &paths{unrestricted: true}}
	whole := grant.Getenv(o.env, "PATH")
	if !o.paths.unrestricted {
		isUnsafe := func(dir string) bool { return !filepath.IsAbs(dir) || o.mayBePlanted(dir) }
		safeDirs := slices.DeleteFunc(filepath.SplitList(whole), isUnsafe)
		safe := strings.Join(safeDirs, string(filepath.ListSeparator))
		o.program, _, err = machine.find(o.args[0], o.dir, safe)
		if err == nil && safe != "" {
			o.env = Setenv(o.env, "PATH", safe)
			return nil
		}
	}
	o.program, _, err = machine.find(o.args[0], o.dir, whole)
	if err == world.ErrNotFound {
		return fmt.Errorf("there is no program %q on the user's PATH, or in %s", o.args[0], o.dir)
	}
	return err
}

// mayBePlanted reports whether any agent of the session could write a path, or any link on the way to it.
func (o *outsidePlan) mayBePlanted(path string) bool {
	// A narrower grant block says nothing of what was written before it.
	widest := grant.Stack{Scratch: o.judge.stack.Scratch}
	if layers := o.judge.stack.Layers(); len(layers) > 0 {
		widest = widest.Meet(layers[0])
	}
	planted := false
	grant.Resolve(path, func(step string) (string, error) {
		decision := widest.Decide(grant.Request{Kind: grant.Write, Target: step})
		isWritable := decision.Verdict != grant.Deny && decision.Rule != grant.DeviceRule
		planted = planted || isWritable || grant.WithinAny(step, o.judge.stack.Inherited)
		return os.Readlink(step)
	})
	return planted
}

// lookAtArgument warns of the files that an argument names, also inside a form such as --file=x, @x or x:/y.
func (o *outsidePlan) lookAtArgument(arg string) {
	const longestPath = 4096
	if len(arg) > longestPath {
		return
	}
	pieces := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("=@:,<", r) })
	if len(arg) > 2 && arg[0] == '-' {
		pieces = append(pieces, arg[2:]) // as in -fcompose.yml
	}
	for _, piece := range append(pieces, arg) {
		if home, ok := strings.CutPrefix(piece, "~/"); ok {
			piece = filepath.Join(o.options.Frame.Home, home)
		}
		o.lookAtPath(piece)
	}
}

func (o *outsidePlan) lookAtPath(word string) {
	path := join(o.dir, word)
	if private := o.paths.outside(path); private != path && isFile(private) {
		o.notes = append(o.notes, "/tmp is private to the sandbox, so a program outside does not see '"+word+
			"'; put the file in $EXARCH_SCRATCH")
	}
	info, err := os.Stat(path)
	exists := err == nil
	parent := filepath.Dir(path)
	mayBeMade := !exists && isDir(parent) && filepath.Dir(parent) != parent
	// A subcommand such as "build" may be a folder's name by chance.
	isWord := exists && info.IsDir() && !strings.ContainsAny(word, "./\\")
	switch {
	case word == "" || isWord || (!exists && !mayBeMade):
	case o.judge.decide(grant.Request{Kind: grant.Read, Target: grant.RealPath(path)}).Verdict == grant.Deny:
		o.warn("it names %s, which the agent may not read", filepath.Clean(path))
	case exists && o.mayBePlanted(path):
		o.warn("the agent can change %s", filepath.Clean(path))
	}
}

// lookAtVariable warns of a variable of the user's that has the program load something of the agent's.
func (o *outsidePlan) lookAtVariable(pair string) {
	name, value, _ := strings.Cut(pair, "=")
	// These only say where the user is, or has been.
	remarks := []string{"PATH", "PWD", "OLDPWD", "INIT_CWD", "_", "VIRTUAL_ENV", "CONDA_PREFIX", "DIRENV_FILE"}
	if slices.Contains(remarks, name) {
		return
	}
	isSeparator := func(r rune) bool { return r == filepath.ListSeparator || r == ' ' || r == '=' }
	for word := range strings.FieldsFuncSeq(value, isSeparator) {
		isSearched := strings.HasSuffix(name, "PATH")
		namesProject := word == o.options.Frame.Project || word == o.dir
		isRelative := word == "." || strings.HasPrefix(word, "./") || isFile(join(o.dir, word))
		if (namesProject && !isSearched) || (!filepath.IsAbs(word) && !isRelative) {
			continue
		}
		if path := join(o.dir, word); o.mayBePlanted(path) {
			o.warn("your variable %s names %s, which the agent can change", name, filepath.Clean(path))
		}
	}
}

// takeInput reads what the agent pipes in. The process's own input is the user's, and is handed over as it is.
func (o *outsidePlan) takeInput(ctx context.Context) (err error) {
	if o.stdin == nil || o.stdin == io.Reader(os.Stdin) {
		return nil
	}
	o.input, err = readInput(ctx, o.stdin)
	o.stdin = bytes.NewReader(o.input)
	if len(o.input) > 0 {
		o.warn("its input comes from the agent")
	}
	return err
}

// detail returns the lines that the user is shown below the command.
func (o *outsidePlan) detail() []string {
	lines := []string{"program: " + o.program, "directory: " + o.dir}
	if !o.paths.unrestricted && o.mayBePlanted(o.dir) {
		lines[1] += ", where the agent can change any file that it reads"
	}
	for _, warning := range o.warnings {
		lines = append(lines, "warning: "+warning)
	}

	input := slices.Collect(strings.Lines(string(o.input)))
	for _, line := range input[:min(len(input), shownInputLines)] {
		lines = append(lines, "input: "+strings.TrimSuffix(line, "\n"))
	}
	if rest := len(input) - shownInputLines; rest > 0 {
		lines = append(lines, "input: and "+phrase.Count(rest, "more line"))
	}
	return lines
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// firstOpenForWriting returns one of some files that a process of this session has open for writing, or "".
func firstOpenForWriting(paths []string) string {
	census := inuse.Census{Of: inuse.Ours}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && census.Writes(info) {
			return path
		}
	}
	return ""
}
