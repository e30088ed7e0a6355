package protect

import (
	"bytes"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/protect/history"
)

// UserHasCommitted reports whether a file of the project's has had some content in the user's own commits,
// as those were when the session began.
func (w *Watch) UserHasCommitted(name string, content []byte) bool {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	search := w.history.Search(gitfile.Dirs{Git: locate(w.Project).Git, Common: w.trees[w.Project]})
	if search == nil {
		return false
	}
	content = withoutCRLF(content)
	found := search.UserHas(name, search.VersionOf(history.Regular, bytes.NewReader(content), int64(len(content))))
	return search.Close() == nil && found
}
