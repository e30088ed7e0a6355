package digest

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
)

// A Concern is some things of one kind that need a look.
type Concern struct {
	// Kind is for programs, and Title says it for people.
	Kind  string   `json:"kind"`
	Title string   `json:"title"`
	Items []string `json:"items"`
}

// Concerns lists what needs a look in a verification.
func Concerns(v event.Verification) []Concern {
	return dropEmpty([]Concern{
		{Kind: "new_failures", Title: "New failures", Items: v.NewFailures},
		{Kind: "tests_changed", Title: "Tests that no longer pass as they were written", Items: v.TestsChanged},
		{Kind: "tests_removed", Title: "Tests that no longer run", Items: v.TestsRemoved},
		{Kind: "flaky", Title: "Tests that failed, then passed", Items: v.Flaky},
		{Kind: "doubts", Title: "In doubt", Items: v.Doubts},
		{Kind: "test_files", Title: "Existing test files changed", Items: v.TestFiles},
	})
}

func dropEmpty(concerns []Concern) []Concern {
	return slices.DeleteFunc(concerns, func(c Concern) bool { return len(c.Items) == 0 })
}

func (r *Report) addConcerns(tasks []*task, past Past) {
	var denied, quarantined, partlyUndone, unchecked, untracked []string
	for _, t := range tasks {
		for _, denial := range t.tally.Denials {
			denied = append(denied, denial.Effect+" "+denial.Target)
		}
		quarantined = append(quarantined, t.quarantined...)
		switch {
		case t.isUntracked:
			untracked = append(untracked, t.title())
		case t.fate == PartlyUndone:
			partlyUndone = append(partlyUndone, t.title())
		case t.fate == 0 && past.Tasks != nil && t.Checkpoint != "" && t.changedFiles():
			unchecked = append(unchecked, t.title())
		}
	}

	var ci []string
	// The verification names the test files only if it ran.
	verification := r.Verification
	for _, file := range r.Files {
		if isForCI(file.Path) {
			ci = append(ci, file.Path)
		}
		existed := file.Change == Modified || file.Change == Removed
		if existed && testfiles.Of(file.Path) != "" {
			verification.TestFiles = append(slices.Clip(verification.TestFiles), file.Path)
		}
	}
	verification.TestFiles = namelist.Without(verification.TestFiles)

	r.Concerns = dropEmpty(slices.Concat(Concerns(verification), r.dependencyConcerns(past), []Concern{
		{Kind: "ci_files", Title: "CI files changed", Items: ci},
		{Kind: "denials", Title: "Tried, and denied", Items: namelist.Without(denied)},
		{Kind: "quarantined", Title: "Protected files that were put back", Items: namelist.Without(quarantined)},
		{Kind: "untracked", Title: "Tasks that may have changed more files, since undo was off", Items: untracked},
		{Kind: "partly_undone", Title: "Tasks that were partly undone", Items: partlyUndone},
		{Kind: "undo_unknown", Title: "Tasks that may have been undone, since their history is gone", Items: unchecked},
	}))
}

func (t *task) title() string {
	if len(t.asked) == 0 {
		return "(the task before, continued)"
	}
	title, _, _ := strings.Cut(strings.TrimSpace(t.asked[0]), "\n")
	return title
}

// dependencyConcerns names the dependencies where it can read a manifest's two versions, and otherwise the file.
func (r *Report) dependencyConcerns(past Past) []Concern {
	var added, changed, unread []string
	wasRead := map[string]bool{}
	for _, edit := range past.Edits {
		if edit.Texts == nil {
			continue
		}
		before, readBefore := packages.Dependencies(edit.Path, edit.Texts[0])
		after, readAfter := packages.Dependencies(edit.Path, edit.Texts[1])
		if !readBefore || !readAfter {
			continue
		}
		wasRead[edit.Path] = true
		for _, name := range slices.Sorted(maps.Keys(after)) {
			item := strings.TrimSpace(name+" "+after[name]) + " in " + edit.Path
			if old, had := before[name]; !had {
				added = append(added, item)
			} else if old != after[name] {
				changed = append(changed, item)
			}
		}
	}
	for _, file := range r.Files {
		if packages.ListsDependencies(file.Path) && !wasRead[file.Path] {
			unread = append(unread, file.Path)
		}
	}
	return []Concern{
		{Kind: "new_dependencies", Title: "New dependencies", Items: added},
		{Kind: "changed_dependencies", Title: "Dependencies with another version or source", Items: changed},
		{Kind: "dependency_files", Title: "Manifests and lock files changed", Items: unread},
	}
}

var (
	ciDirs = []string{
		".github/workflows/", ".github/actions/", ".gitlab/ci/", ".circleci/", ".buildkite/", ".woodpecker/",
		".forgejo/workflows/", ".gitea/workflows/", ".azure-pipelines/", ".tekton/", ".ci/", "ci/",
	}
	ciNames = []string{
		".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".cirrus.yml", ".woodpecker.yml", "appveyor.yml",
		".appveyor.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "cloudbuild.yaml", "buildspec.yml",
		"Jenkinsfile", ".pre-commit-config.yaml", "CODEOWNERS",
	}
)

func isForCI(file string) bool {
	isIn := func(dir string) bool { return strings.HasPrefix(file, dir) }
	return slices.ContainsFunc(ciDirs, isIn) || slices.Contains(ciNames, path.Base(file))
}
