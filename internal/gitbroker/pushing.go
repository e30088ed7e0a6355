package gitbroker

import (
	"fmt"

	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/gitbroker/push"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// authorizePush gets permission for a push to a remote that has advertised some tips. The model is told of a refusal.
func authorizePush(
	caller guard.Caller, h *link.Helper, remote address.Address, tips push.Tips, request *push.Request,
) error {
	if err := request.Check(tips); err != nil {
		return err
	}
	history := push.NewHistory(h.Object)
	var changes []guard.RefChange
	for _, update := range request.Updates {
		change := guard.RefChange{Ref: update.Ref, Summary: fmt.Sprintf("%.7s..%.7s", update.Old, update.New)}
		switch {
		case update.IsDeletion():
			change.Grave = "a deletion"
		case history.IsForced(update):
			change.Grave = "a forced push"
		case len(request.Options) > 0:
			// One can have the server merge the branch, or skip its checks.
			change.Grave = "a push with options"
		}
		change.Describe = func() []string {
			lines := history.Describe(update, tips)
			for _, option := range request.Options {
				lines = append(lines, "with the option "+option)
			}
			return lines
		}
		changes = append(changes, change)
	}
	err := caller.World.AuthorizePush(caller.Context, remote.String(), changes)
	if err != nil {
		caller.Note(err.Error())
	}
	return err
}
