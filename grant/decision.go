package grant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Verdict is an answer to a request. The lesser of two is the stricter.
type Verdict int

// The verdicts, from the strictest.
const (
	Deny Verdict = iota
	Ask
	Allow
)

// String returns "deny", "ask" or "allow".
func (v Verdict) String() string { return [...]string{"deny", "ask", "allow"}[v] }

// Kind says what a request is for, and so which part of a grant judges it.
type Kind int

// The kinds of request.
const (
	Read    Kind = iota // a file
	Write               // a file
	Exec                // start a program
	Chdir               // change the shell's directory
	Connect             // to a host
	Call                // an MCP tool
	Detach              // start a program that outlives the session
	Fetch               // reach one of the project's git remotes, with the user's credentials
	Push                // change a ref there
	Outside             // run a program with the user's own authority
	Env                 // read a variable that is withheld; only the user decides on it, and no layer
	Tool                // use one of the shell's own functions; only Rules have a say
)

var kindNames = []string{
	"read", "write", "exec", "chdir", "connect", "mcp", "detach", "fetch", "push", "outside", "env", "tool",
}

// String returns the name under which a kind is stored, such as "read".
func (k Kind) String() string { return kindNames[k] }

// MarshalText stores a kind by name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name.
func (k *Kind) UnmarshalText(text []byte) error {
	index := slices.Index(kindNames, string(text))
	if index < 0 {
		return fmt.Errorf("%q is not a kind of effect: use read, write, exec, connect, mcp, push or outside", text)
	}
	*k = Kind(index)
	return nil
}

// A Request is an effect to be judged.
type Request struct {
	Kind Kind
	// Target is a real path, a [Destination], an MCP server or server/tool, a full ref, a command line,
	// or a function with its subject, as in Agent(reviewer).
	Target string
	// Name is the file name that a program is started under, or the address of a remote.
	Name string
	// Args are the words of a command that is to run outside, or that the shell starts.
	Args []string
	// ByShell says that the shell itself writes the file or starts the program, and not some program.
	ByShell bool
	// Pipe is set if the command is in a pipeline.
	Pipe Pipe
}

// A Pipe has the stages before and after a command's own.
type Pipe struct{ Before, After []Stage }

// A Stage has the words of each command that one part of a pipeline has started so far.
type Stage [][]string

// Cause says how a verdict came about.
type Cause int

// The causes of a verdict. Rule is the [Decision]'s.
const (
	Unrestricted Cause = iota // no layer has a say
	Listed                    // Rule allows it, or asks
	Excluded                  // Rule denies it
	Protected                 // Rule denies writing it
	Unlisted                  // the layer lists what is allowed, and this is not there
	Local                     // only a wildcard, Rule, matches a local address
	Offline                   // the layer allows no network
	Matched                   // Rule, one of a layer's Rules, asks about exactly this request
	Closed                    // Rule denies it until the user opens it
)

// A Decision is a verdict with its reason.
type Decision struct {
	Verdict Verdict
	Cause   Cause
	Rule    string // as it was written
	Layer   string // the name of the layer that decided
	// Wildcard says that some layer admitted a host only by a wildcard, which
	// is not enough if the host turns out to have a local address.
	Wildcard bool
	// Remedy tells the user how to lift one of a layer's [Rules].
	Remedy string
	// Pipeline is the line of the commands that a rule about a pipeline has matched.
	Pipeline string
}

// IsByName reports whether the rule that decided is exactly this host, MCP server or tool.
func (d Decision) IsByName(name string) bool { return d.Rule == nameRuleText(name) }

// Reason explains the decision that was made on a request.
func (d Decision) Reason(r Request) string {
	subject := "'" + r.Target + "'"
	if r.Kind == Exec && r.ByShell && d.Remedy != "" {
		subject = "'" + cmp.Or(d.Pipeline, strings.Join(r.Args, " ")) + "'"
	}
	isMissingAbility := d.Cause == Unlisted && d.Rule != "" // from the list of what the shell may do
	if r.Kind == Detach || (r.Kind == Chdir && isMissingAbility) {
		subject = asCode("`" + r.Kind.String())
	}
	rule := d.Rule
	if strings.HasPrefix(rule, "`") {
		rule = asCode(rule)
	}
	layer := "the grant"
	if d.Layer != "" {
		layer = d.Layer
		rule += " in " + d.Layer
	}

	switch {
	case d.Cause == Unrestricted:
		return "nothing restricts " + subject
	case d.Cause == Excluded:
		return fmt.Sprintf("%s is excluded by %s; an allowance cannot override an exclusion", subject, rule)
	case d.Cause == Protected:
		return fmt.Sprintf("%s is protected from writing by %s", subject, rule)
	case d.Cause == Local:
		return fmt.Sprintf("%s is a local address, which the wildcard %s does not admit", subject, rule)
	case d.Cause == Offline:
		return layer + " is offline"
	case isMissingAbility:
		return fmt.Sprintf("%s is not in the %s list of %s", subject, d.Rule, layer)
	case d.Cause == Unlisted && r.Kind == Outside:
		return fmt.Sprintf("%s does not let %s run outside the sandbox", layer, subject)
	case d.Cause == Unlisted:
		return fmt.Sprintf("%s is outside what %s allows to be %s", subject, layer, participles[r.Kind])
	case d.Verdict == Ask || d.Cause == Closed:
		return fmt.Sprintf("%s needs the user's yes, by %s", subject, rule)
	}
	return fmt.Sprintf("%s is allowed by %s", subject, rule)
}

var participles = [...]string{
	Read: "read", Write: "written", Exec: "run", Chdir: "read", Connect: "reached", Call: "called",
	Fetch: "reached", Push: "pushed",
}

// asCode marks text that has a backquote in it as code, the way Markdown does.
func asCode(text string) string { return "`` " + text + " ``" }
