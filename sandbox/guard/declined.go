package guard

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/protect"
	"github.com/exarch-go/exarch/sandbox/world"
)

// declinedEdits has the changes to files that run later which git checked out, and the user did not agree to.
// Git takes each such file for edited, so staging it would take back a colleague's work.
type declinedEdits struct {
	byPath sync.Map // of protect.Edit
}

func (d *declinedEdits) add(changes []Change) {
	for _, change := range changes {
		if change.Proposal == nil {
			continue
		}
		for _, edit := range change.Proposal.Edits() {
			d.byPath.Store(edit.Path, edit)
		}
	}
}

// checkStaging refuses a command of git's that would stage the reversal of such a change.
func (p *programs) checkStaging(request grant.Request, dir string) error {
	if !request.ByShell || p.options.StagedByGit == nil || p.options.stage != nil {
		return nil
	}
	for _, stored := range p.declined.byPath.Range {
		edit := stored.(protect.Edit)
		if !p.options.StagedByGit(request.Args, dir, edit.Path) || !looksReversed(edit, p.options.Frame.Home) {
			continue
		}
		return p.reporter.refused(refusal{
			effect: world.Effect{Kind: grant.Exec, Target: request.Args[0]},
			detail: ": it would stage the old '" + edit.Path + "', and so take back the change that git has to it",
			help:   "name the files that you have changed, and tell the user",
			remedy: remedy{text: "read the change with 'git diff -R', then run 'git restore' on that file yourself"},
		})
	}
	return nil
}

// looksReversed reports whether git's index has an edit, while the file is as it was before.
func looksReversed(edit protect.Edit, home string) bool {
	_, err := os.Lstat(edit.Path)
	exists := err == nil
	content := nolinks.ReadStart(edit.Path, int64(len(edit.Before))+1)
	if exists != edit.Existed || !bytes.Equal(content, edit.Before) {
		return false
	}
	top, _ := grant.FindProject(filepath.Dir(edit.Path), home)
	staged, idSize, err := index.Read(grant.RealPath(index.Locate(top).Git))
	if err != nil {
		return false
	}
	name, _ := filepath.Rel(top, edit.Path)
	entries := staged.Stages(filepath.ToSlash(name))
	if !edit.Exists || len(entries) == 0 {
		return !edit.Exists && len(entries) == 0
	}
	isStaged := func(content []byte) bool {
		id := gitfile.ObjectID(idSize, "blob", bytes.NewReader(content), int64(len(content)))
		return bytes.Equal(entries[0].ID, id)
	}
	isChanged := !edit.Existed || !bytes.Equal(edit.Before, edit.After)
	return isChanged && (isStaged(edit.After) || isStaged(bytes.ReplaceAll(edit.After, []byte("\r\n"), []byte("\n"))))
}
