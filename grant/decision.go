package grant

import (
	"fmt"
	"slices"
)

// A Verdict is an answer to a request. The lesser of two is the stricter.
type Verdict int

const (
	Deny Verdict = iota
	Ask
	Allow
)

func (v Verdict) String() string { return [...]string{"deny", "ask", "allow"}[v] }

// Kind sorts requests by the part of a grant that judges them.
type Kind int

const (
	Read Kind = iota
	Write
	Exec
	Chdir
	Connect
	Call // an MCP tool
	Detach
)

var kindNames = []string{"read", "write", "exec", "chdir", "connect", "mcp", "detach"}

func (k Kind) String() string { return kindNames[k] }

// MarshalText stores a kind by name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name.
func (k *Kind) UnmarshalText(text []byte) error {
	index := slices.Index(kindNames, string(text))
	if index < 0 {
		return fmt.Errorf("%q is not a kind of effect: use read, write, exec, connect or mcp", text)
	}
	*k = Kind(index)
	return nil
}

// A Request is an effect to be judged.
type Request struct {
	Kind Kind
	// Target is a real path, a [Destination], or an MCP server or server/tool.
	Target string
	// Name is the file name that a program is started under.
	Name string
}

// Cause says how a verdict came about.
type Cause int

const (
	Unrestricted Cause = iota // no layer has a say
	Listed                    // Rule allows it, or asks
	Excluded                  // Rule denies it
	Protected                 // Rule denies writing it
	Unlisted                  // the layer lists what is allowed, and this is not there
	Local                     // only a wildcard, Rule, matches a local address
	Offline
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
}

// Reason explains the decision that was made on a request.
func (d Decision) Reason(r Request) string {
	subject := "'" + r.Target + "'"
	rule := d.Rule
	in := ""
	layer := "the grant"
	if r.Kind == Detach || r.Kind == Chdir && d.Cause == Unlisted && d.Rule != "" {
		subject = "`` `" + r.Kind.String() + " ``"
	}
	if rule != "" && rule[0] == '`' {
		rule = "`` " + rule + " ``"
	}
	if d.Layer != "" {
		in, layer = " in "+d.Layer, d.Layer
	}
	switch {
	case d.Cause == Unrestricted:
		return "nothing restricts " + subject
	case d.Cause == Excluded:
		return fmt.Sprintf("%s is excluded by %s%s; an allowance cannot override an exclusion", subject, rule, in)
	case d.Cause == Protected:
		return fmt.Sprintf("%s is protected from writing by %s%s", subject, rule, in)
	case d.Cause == Local:
		return fmt.Sprintf("%s is a local address, which the wildcard %s%s does not admit", subject, rule, in)
	case d.Cause == Offline:
		return layer + " is offline"
	case d.Cause == Unlisted && d.Rule != "":
		return fmt.Sprintf("%s is not in the %s list of %s", subject, d.Rule, layer)
	case d.Cause == Unlisted:
		verb := [...]string{"read", "written", "run", "read", "reached", "called"}[r.Kind]
		return fmt.Sprintf("%s is outside what %s allows to be %s", subject, layer, verb)
	case d.Verdict == Ask:
		return fmt.Sprintf("%s needs the user's yes, by %s%s", subject, rule, in)
	}
	return fmt.Sprintf("%s is allowed by %s%s", subject, rule, in)
}
