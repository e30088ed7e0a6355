package policy

// A checkout of an older commit can take deny rules out of Claude Code's settings. If the agent made it, those rules
// still hold in later sessions, since nothing that the agent does may widen its grant.

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/state"
)

const keptRulesVersion = 1

// keptRules is what is stored for one settings file.
type keptRules struct {
	Version int `json:"version"`
	// Left is the digest of the file as the agent left it. Any other content is the user's choice.
	Left []byte `json:"left"`
	// Earlier has the versions of the file with rules that it now lacks.
	Earlier []keptVersion `json:"earlier"`
}

type keptVersion struct {
	Deny      []string `json:"deny"`
	Ask       []string `json:"ask"`
	Sandboxed []string `json:"sandboxed"`
}

// isCoveredBy reports whether some settings have every rule of the version's.
func (v keptVersion) isCoveredBy(now claude.Settings) bool {
	hasAll := func(have, wanted []string) bool {
		return !slices.ContainsFunc(wanted, func(rule string) bool { return !slices.Contains(have, rule) })
	}
	return hasAll(now.Deny, v.Deny) && hasAll(now.Ask, v.Ask) && hasAll(now.Sandboxed, v.Sandboxed)
}

func digest(content []byte) []byte {
	sum := sha256.Sum256(content)
	return sum[:]
}

func (a *Authority) keptRulesFile(settings string) state.File {
	name := fmt.Sprintf("%.16x.json", digest([]byte(settings)))
	return state.File{
		Path:    filepath.Join(ownDir(a.frame, "xdg-state"), "kept-rules", name),
		Version: keptRulesVersion,
		Remedy:  "check the deny rules in " + settings + ", and then delete it",
	}
}

// keepRules hears of each protected file that the agent's git has changed or removed.
func (a *Authority) keepRules(path string, before, after []byte) error {
	isInOriginal := a.options.Copy.Tree == "" && grant.Within(path, a.options.Rules.Project)
	if !claude.IsSettings(path) || !isInOriginal {
		return nil
	}
	file := a.keptRulesFile(path)
	var kept keptRules
	if err := file.Read(&kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(kept.Left, digest(before)) {
		kept.Earlier = nil
	}
	// A version that cannot be read has no rules.
	was, _ := claude.Parse(path, before)
	now, _ := claude.Parse(path, after)
	earlier := append(kept.Earlier, keptVersion{Deny: was.Deny, Ask: was.Ask, Sandboxed: was.Sandboxed})
	earlier = slices.DeleteFunc(earlier, func(v keptVersion) bool { return v.isCoveredBy(now) })
	if len(earlier) == 0 {
		os.Remove(file.Path)
		return nil
	}
	return file.Write(keptRules{Version: keptRulesVersion, Left: digest(after), Earlier: earlier})
}

// loadKeptRules returns the rules that the agent has taken out of the project's settings, until the user changes those.
func (a *Authority) loadKeptRules() (all []claude.Settings, err error) {
	project := a.options.Rules.Project
	for _, path := range claude.ProjectFiles(project, project) {
		real := filepath.Join(grant.RealPath(filepath.Dir(path)), filepath.Base(path))
		file := a.keptRulesFile(real)
		var kept keptRules
		err := file.Read(&kept)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if content, _ := os.ReadFile(real); !bytes.Equal(kept.Left, digest(content)) {
			os.Remove(file.Path)
			continue
		}
		a.notify(fmt.Sprintf("the agent's git took deny or ask rules out of %s, and they still hold; "+
			"to drop them, change that file or delete %s", path, file.Path))
		for _, v := range kept.Earlier {
			settings := claude.Settings{Path: path, Root: project, Deny: v.Deny, Ask: v.Ask, Sandboxed: v.Sandboxed}
			all = append(all, settings)
		}
	}
	return all, nil
}
