package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// Stages reports whether a command, which runs in dir, would have git stage a file that has changed.
func (h History) Stages(args []string, dir, path string) bool {
	return slices.ContainsFunc(commandsOf(args, 0), func(args []string) bool {
		plain := plainCommand(args)
		return plain[0] == "git" && len(plain) > 1 && h.read(args, cmp.Or(dir, h.Project)).stages(path)
	})
}

func (c gitCommand) stages(path string) bool {
	switch c.name {
	case "add", "stage":
		c.pathspecs = slices.Concat(c.operands, c.pathspecs)
		return c.reaches(path)
	case "commit":
		if slices.ContainsFunc(c.flags, commitsAll) {
			c.pathspecs = nil
			return c.reaches(path)
		}
		// An operand may as well be the message, so only one that leads to the file counts.
		leadsThere := func(word string) bool { return word != "" && grant.Within(path, fromDir(c.dir, word)) }
		return slices.ContainsFunc(c.operands, leadsThere) || (len(c.pathspecs) > 0 && c.reaches(path))
	}
	return false
}

// commitsAll reports whether a flag of `git commit` is -a, alone or with other letters.
func commitsAll(flag string) bool {
	if strings.HasPrefix(flag, "--") {
		return flag == "--all"
	}
	if value := strings.IndexAny(flag, "mFCcStu"); value >= 0 {
		flag = flag[:value] // the rest is that flag's value
	}
	return strings.Contains(flag, "a")
}
