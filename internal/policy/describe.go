package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// Describe tells the model, in a few lines, what it may do. The text is the same
// from one session to the next, so that providers can cache it, and it never
// says how to get more.
func (a *Authority) Describe() string {
	if !a.World.Confined() {
		return "You have the user's own authority, with no sandbox. Take care with anything that cannot be undone. " +
			"Temporary files belong in $EXARCH_SCRATCH."
	}
	lines := []string{
		a.describeProfile(),
		a.describeFiles(),
		a.describePrograms(),
		a.describeNetwork(),
		a.describeOutside(),
		a.describeOffers(),
		"A denial is final: do not look for a way round it, but say what you needed.",
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return strings.Join(lines, "\n")
}

func (a *Authority) describeProfile() string {
	if a.options.Extend != "" || len(a.options.Restrict) > 0 {
		return "Your grant starts from the profile " + a.Base + ", and the user has changed it."
	}
	return "Your grant is the profile " + a.Base + "."
}

func (a *Authority) describeFiles() string {
	stack := a.World.Stack()
	if !stack.Restricts(grant.Write) {
		return ""
	}
	var write, read []string
	for _, dir := range slices.Concat([]string{a.Project}, a.added.write, a.added.read) {
		switch {
		case dir == "":
		case stack.Verdict(grant.Write, dir) != grant.Deny:
			write = append(write, dir)
		case stack.Verdict(grant.Read, dir) != grant.Deny:
			read = append(read, dir)
		}
	}
	write = append(write, "$EXARCH_SCRATCH (which is also $TMPDIR)")
	read = append(read, "system files and installed programs")
	return "You may write " + strings.Join(write, ", ") + ", and read " + strings.Join(read, ", ") + ".\n" +
		"Git's hooks, its settings that run programs, and those of editors and agents are protected from programs; " +
		a.describeGit()
}

func (a *Authority) describeGit() string {
	if a.Base != DefaultProfile || a.World.Stack().Offline() {
		return "commits and branches work, pushing is for the user."
	}
	return "everyday git works, with the project's remotes too. Push only when told to; the user may be asked."
}

func (a *Authority) describePrograms() string {
	switch a.Base {
	case "edit-only":
		return "Only system tools run: no git, no shells, nothing from the project."
	case "read-only":
		return "Only system tools and git run: no shells."
	case "minimal":
		return "The only shell is sh."
	}
	return ""
}

func (a *Authority) describeNetwork() string {
	const servers = " Servers that you start on localhost work."
	stack := a.World.Stack()
	switch {
	case stack.Offline():
		return "You are offline." + servers
	case !stack.Restricts(grant.Connect):
		return ""
	case a.Base == DefaultProfile || a.Base == "edit-only":
		return "Package registries can be read, private ones too; any other host needs the user's yes." + servers
	}
	return "A host may need the user's yes." + servers
}

func (a *Authority) describeOutside() string {
	stack := a.World.Stack()
	var unasked []string
	for _, command := range a.added.outside {
		if stack.Decide(grant.Request{Kind: grant.Outside, Args: strings.Fields(command)}).Verdict == grant.Allow {
			unasked = append(unasked, "`"+command+"`")
		}
	}
	anyProgram := grant.Request{Kind: grant.Outside, Args: []string{"gh"}}
	if len(unasked) == 0 && stack.Decide(anyProgram).Verdict == grant.Deny {
		return ""
	}
	text := "`outside PROGRAM ARGS…` runs one program that needs the user's credentials, such as gh, docker or " +
		"kubectl, in their environment and starting directory. The user is asked each time"
	if len(unasked) > 0 {
		text += ", except for these with no other flag: " + strings.Join(unasked, ", ")
	}
	return text + "."
}

func (a *Authority) describeOffers() string {
	if len(a.options.Offered) == 0 {
		return ""
	}
	names := slices.Sorted(maps.Keys(a.options.Offered))
	return "These variables are withheld: " + strings.Join(names, ", ") + ". " +
		"If a command needs one, write NAME=$NAME before it, and the user is asked."
}
