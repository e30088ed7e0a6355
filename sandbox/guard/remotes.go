package guard

import (
	"context"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Remote is a git repository that exarch would reach for a program, with the user's credentials.
type Remote struct {
	Address string
	// HostPort is where it is.
	HostPort string
	// IsStored says that the address is among those that are stored with the project's trust.
	IsStored bool
}

func (r Remote) item() world.Item {
	return world.Item{
		Effect: world.Effect{Kind: grant.Fetch, Target: r.Address},
		Reason: "this address is not stored with the project's trust; a yes lets git use your credentials for it",
	}
}

// LendsTo reports whether the user has agreed that their credentials serve a remote.
func (a *approvals) LendsTo(remote Remote) bool {
	return remote.IsStored || (a.options.Approver != nil && a.options.Approver.Approved(remote.item()))
}

// AuthorizeRemote gets permission to reach a remote with the user's credentials, and reports the outcome.
func (a *approvals) AuthorizeRemote(ctx context.Context, remote Remote) error {
	destination, err := grant.Destination(remote.HostPort)
	if err != nil {
		return err
	}
	item := remote.item()
	request := grant.Request{Kind: grant.Fetch, Target: destination, Name: remote.Address}
	decision := a.judge.decide(request)
	if decision.Verdict != grant.Deny && !remote.IsStored && !a.ConfirmByHand(ctx, item) {
		return a.reporter.refused(refusal{
			effect: item.Effect,
			detail: ": the user's credentials serve only the addresses that are stored with the project's trust, " +
				"or that they have agreed to",
			help: "tell the user which address you need and why",
			remedy: remedy{text: "answer the question in a terminal, which --yes does not; " +
				"'exarch trust' stores the remotes that you have added yourself"},
		})
	}
	// A question here is about the host, and --yes may answer it. That must not pass for a yes to the address.
	request.Kind = grant.Connect
	if err := a.authorize(ctx, item.Effect, request, decision); err != nil {
		return err
	}
	a.reporter.report(world.Event{
		Kind:    world.Allowed,
		Effect:  item.Effect,
		Message: "reaching " + remote.Address + " with the user's credentials",
		Rule:    decision.Rule,
		Layer:   decision.Layer,
	})
	return nil
}

// A RefChange is what a push would do to one ref.
type RefChange struct {
	Ref string
	// Summary is for the record, such as "1a2b3c4..5d6e7f8".
	Summary string
	// Grave, unless it is empty, names a kind of change that no rule allows beforehand, such as "a forced push".
	Grave string
	// Describe returns lines that show the user the change.
	Describe func() []string
}

// AuthorizePush gets permission for the changes of one push, all or none, and reports the outcome.
func (a *approvals) AuthorizePush(ctx context.Context, address string, changes []RefChange) error {
	var items []world.Item
	var unanswered refusal
	for _, change := range changes {
		effect := world.Effect{Kind: grant.Push, Target: change.Ref}
		request := grant.Request{Kind: grant.Push, Target: change.Ref}
		decision := a.judge.decide(request)
		if decision.Verdict == grant.Deny {
			return a.judge.refuse(effect, request, decision)
		}
		if decision.Verdict == grant.Allow && change.Grave == "" {
			continue
		}

		reason := decision.Reason(request)
		how := flagRemedy("--allow-push", strings.TrimPrefix(change.Ref, "refs/heads/"))
		if change.Grave != "" {
			reason = change.Grave + " always needs the user's yes"
			how = remedy{text: "answer the question in a terminal, or push it yourself; no flag allows it"}
		}
		if len(items) == 0 {
			unanswered = refusal{effect: effect, detail: ": " + reason + ", and did not get it", remedy: how}
			unanswered.help = "leave the push to the user, and tell them what is ready"
			unanswered.rule = decision.Rule
			unanswered.layer = decision.Layer
		}
		detail := append([]string{"to " + address}, change.Describe()...)
		items = append(items, world.Item{Effect: effect, Reason: reason, Detail: detail})
	}
	if len(items) > 0 && !a.ConfirmEachTime(ctx, items...) {
		return a.reporter.refused(unanswered)
	}
	for _, change := range changes {
		a.reporter.report(world.Event{
			Kind:    world.Allowed,
			Effect:  world.Effect{Kind: grant.Push, Target: change.Ref},
			Message: fmt.Sprintf("pushing %s (%s) to %s", change.Ref, change.Summary, address),
		})
	}
	return nil
}
