package protect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// harmlessKeys are the settings that name no program, and no place to read more settings from or to send work to.
// Each holds for any subsection. A name of "*" stands for all of a section's.
var harmlessKeys = map[string]string{
	"add":      "ignoreerrors",
	"advice":   "*",
	"am":       "keepcr threeway",
	"apply":    "whitespace ignorewhitespace",
	"author":   "name email",
	"blame":    "ignorerevsfile markignoredlines markunblamablelines showemail date coloring",
	"branch":   "merge rebase description sort autosetupmerge autosetuprebase vscode-merge-base gh-merge-base",
	"checkout": "defaultremote guess workers",
	"color":    "*",
	"column":   "*",
	"commit":   "verbose cleanup status",

	"committer": "name email",
	"core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks " +
		"autocrlf eol safecrlf quotepath sparsecheckout sparsecheckoutcone abbrev whitespace commentchar " +
		"compression longpaths preloadindex untrackedcache commitgraph multipackindex splitindex trustctime",
	"diff": "algorithm renames renamelimit context interhunkcontext colormoved colormovedws mnemonicprefix " +
		"noprefix indentheuristic submodule ignoresubmodules relative xfuncname wordregex",
	"extensions": "objectformat refstorage worktreeconfig relativeworktrees partialclone",
	"feature":    "manyfiles",
	"fetch":      "prune parallel recursesubmodules writecommitgraph showforcedupdates",
	"format":     "pretty signoff subjectprefix numbered",
	"gc":         "auto autodetach autopacklimit writecommitgraph",
	"grep":       "linenumber column patterntype extendedregexp fullname",
	"http":       "postbuffer version lowspeedlimit lowspeedtime",
	"i18n":       "commitencoding logoutputencoding",
	"index":      "sparse version threads",
	"init":       "defaultbranch",
	"lfs":        "repositoryformatversion access locksverify fetchinclude fetchexclude concurrenttransfers",
	"log":        "date decorate follow abbrevcommit mailmap showroot",

	"maintenance": "auto",
	"merge":       "ff conflictstyle log stat renames renamelimit renormalize autostash",
	"pack":        "threads window depth windowmemory compression",
	"pull":        "rebase ff autostash",
	"push":        "autosetupremote followtags",
	"rebase":      "autosquash autostash updaterefs stat missingcommitscheck abbreviatecommands forkpoint",
	"remote":      "tagopt promisor partialclonefilter prune skipdefaultupdate followremotehead",
	"rerere":      "enabled autoupdate",
	"stash":       "showpatch showstat showincludeuntracked",
	"status":      "short branch showuntrackedfiles showstash submodulesummary relativepaths renames aheadbehind",
	"submodule":   "active branch shallow ignore recurse fetchjobs fetchrecursesubmodules",
	"tag":         "sort",
	"user":        "name email useconfigonly",
	"worktree":    "guessremote userelativepaths",
}

// lfsFilter has the values that `git lfs install` gives to the settings of its filter.
var lfsFilter = map[string][]string{
	"clean":    {"git-lfs clean -- %f"},
	"smudge":   {"git-lfs smudge -- %f", "git-lfs smudge --skip -- %f"},
	"process":  {"git-lfs filter-process", "git-lfs filter-process --skip"},
	"required": {"true"},
}

// A configChange is a program's change to one of git's configuration files.
type configChange struct {
	*Watch
	gitDir        string
	isUsers       bool // the file is, and not a program's
	before, after []gitfile.Entry
}

// judge returns an error unless every setting that was added, or taken out, is harmless.
func (c configChange) judge() error {
	for _, entry := range c.after {
		if !slices.Contains(c.before, entry) && !c.mayAdd(entry) {
			return harmful(entry)
		}
	}
	// Taking a setting away can switch another back on, as core.hooksPath does .git/hooks.
	for _, entry := range c.before {
		if !slices.Contains(c.after, entry) && !c.mayAdd(entry) && !c.isOfRemovedRemote(entry) {
			return harmful(entry)
		}
	}
	return nil
}

func harmful(entry gitfile.Entry) error {
	return fmt.Errorf("the setting %s is not among those that are known to run no program and to redirect no push",
		entry.Key())
}

var errNotConfig = errors.New("git could not read it as a configuration")

func isURL(entry gitfile.Entry) bool {
	return entry.Key() == "remote.url" || entry.Key() == "submodule.url"
}

func (c configChange) isOfRemovedRemote(entry gitfile.Entry) bool {
	isKept := func(other gitfile.Entry) bool { return isURL(other) && other.Subsection == entry.Subsection }
	isUnusedPushURL := entry.Key() == "remote.pushurl" && !slices.ContainsFunc(c.after, isKept)
	return isURL(entry) || entry.Key() == "remote.fetch" || isUnusedPushURL
}

func (c configChange) mayAdd(entry gitfile.Entry) bool {
	wasSet := slices.ContainsFunc(c.before, func(other gitfile.Entry) bool {
		return other.Key() == entry.Key() && other.Subsection == entry.Subsection
	})
	looksLikeOption := strings.HasPrefix(entry.Value, "-")
	switch entry.Key() {
	case "remote.url", "submodule.url":
		// A changed URL would take the user's next push elsewhere, and "::" names a helper program.
		return !wasSet && !looksLikeOption && !strings.Contains(entry.Value, "::")
	case "remote.pushurl":
		return c.isOfRenamedRemote(entry)
	case "branch.remote", "branch.pushremote":
		return !strings.ContainsAny(entry.Value, ":/") && !looksLikeOption
	case "remote.fetch":
		return !c.isUsers || leavesBranches(entry.Value) || c.isOfRenamedRemote(entry)
	case "remote.mirror":
		return !c.isUsers // their next push would delete branches
	case "push.default":
		return entry.Value != "matching"
	case "submodule.update":
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, entry.Value)
	case "core.worktree":
		tree := grant.RealPath(gitfile.Path(entry.Value, c.gitDir, c.Home))
		return grant.Within(tree, c.Project)
	case "commit.gpgsign", "tag.gpgsign":
		return !c.isUsers && !wasSet && entry.Value == "false"
	}
	if entry.Section == "filter" {
		return entry.Subsection == "lfs" && slices.Contains(lfsFilter[entry.Name], entry.Value)
	}
	names := strings.Fields(harmlessKeys[entry.Section])
	return slices.Contains(names, entry.Name) || slices.Contains(names, "*")
}

// leavesBranches reports whether a refspec keeps the user's next fetch from overwriting their own refs.
func leavesBranches(refspec string) bool {
	_, to, _ := strings.Cut(refspec, ":")
	isForced := strings.HasPrefix(refspec, "+")
	return to == "" || strings.HasPrefix(to, "refs/remotes/") || (!isForced && strings.HasPrefix(to, "refs/notes/"))
}

// isOfRenamedRemote reports whether a setting has only moved, from a remote that is gone to one that is new.
func (c configChange) isOfRenamedRemote(entry gitfile.Entry) bool {
	has := func(entries []gitfile.Entry, remote string) bool {
		return slices.ContainsFunc(entries, func(e gitfile.Entry) bool { return isURL(e) && e.Subsection == remote })
	}
	return !has(c.before, entry.Subsection) && slices.ContainsFunc(c.before, func(old gitfile.Entry) bool {
		return old.Key() == entry.Key() && old.Value == entry.Value && !has(c.after, old.Subsection)
	})
}

// addedURLs lists the addresses that the file did not have before.
func (c configChange) addedURLs() (urls []string) {
	for _, entry := range c.after {
		hadIt := func(old gitfile.Entry) bool { return isURL(old) && old.Value == entry.Value }
		if isURL(entry) && !slices.ContainsFunc(c.before, hadIt) {
			urls = append(urls, entry.Value)
		}
	}
	return urls
}
