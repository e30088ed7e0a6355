package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

// A question is something that the editor asks the user for exarch.
type question struct {
	title   string
	kind    sdk.ToolKind
	content []sdk.ToolCallContent
	// options are the ways to say yes, and refusal is the label of the way to say no.
	options []sdk.PermissionOption
	refusal string
}

// refused is the id of the option that every question has.
const refused = "no"

// onceOption returns an answer that holds for this question alone.
func onceOption(id, label string) sdk.PermissionOption {
	return sdk.PermissionOption{
		OptionId: sdk.PermissionOptionId(id),
		Name:     label,
		Kind:     sdk.PermissionOptionKindAllowOnce,
	}
}

// lastingOption returns an answer that exarch remembers.
func lastingOption(id, label string) sdk.PermissionOption {
	option := onceOption(id, label)
	option.Kind = sdk.PermissionOptionKindAllowAlways
	return option
}

// choose shows a question as a step of its own. It returns the id of one of the question's options, or refused.
func (t *thread) choose(ctx context.Context, q question) string {
	const idLength = 8
	id := sdk.ToolCallId("question-" + rand.Text()[:idLength])
	refusal := sdk.PermissionOption{OptionId: refused, Name: q.refusal, Kind: sdk.PermissionOptionKindRejectOnce}

	t.catchUp(ctx)
	t.send(startStep(id, q.title, q.kind, sdk.ToolCallStatusPending, sdk.WithStartContent(q.content)))
	response, err := t.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{
		SessionId: t.id,
		Options:   append(slices.Clip(q.options), refusal),
		ToolCall: sdk.ToolCallUpdate{
			ToolCallId: id,
			Title:      sdk.PatchSet(q.title),
			Kind:       sdk.PatchSet(q.kind),
			Content:    sdk.PatchSet(q.content),
		},
	})

	answer := refused
	if chosen := response.Outcome.Selected; err == nil && chosen != nil && q.offers(chosen.OptionId) {
		answer = string(chosen.OptionId)
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(statusOf(answer != refused))))
	return answer
}

func (q question) offers(id sdk.PermissionOptionId) bool {
	return slices.ContainsFunc(q.options, func(option sdk.PermissionOption) bool { return option.OptionId == id })
}

// Ask puts a grant's question to the user.
func (t *thread) Ask(ctx context.Context, asked exarch.Question) exarch.Answer {
	q := question{title: titleFor(asked), kind: sdk.ToolKindOther, refusal: "Deny"}
	for _, item := range asked.Items {
		q.content = append(q.content, verbatim("", report.Asked(item)+"\n"+item.Reason))
		q.content = append(q.content, diffs(item.Effect.Target, item.Diff)...)
	}
	allowances := exarch.Allowances(asked)
	for _, answer := range allowances {
		q.options = append(q.options, optionFor(answer))
	}

	chosen := t.choose(ctx, q)
	for _, answer := range allowances {
		if answer.String() == chosen {
			return answer
		}
	}
	return exarch.Deny
}

func titleFor(asked exarch.Question) string {
	if len(asked.Items) != 1 {
		return fmt.Sprintf("Allow these %d effects?", len(asked.Items))
	}
	effect := asked.Items[0].Effect
	return title(fmt.Sprintf("Allow %s %s?", effect.Kind, effect.Target))
}

func optionFor(answer exarch.Answer) sdk.PermissionOption {
	id := answer.String()
	switch answer {
	case exarch.AllowInSession:
		return lastingOption(id, "Allow in this session")
	case exarch.AllowInProject:
		return lastingOption(id, "Allow in this project")
	case exarch.AllowEverywhere:
		return lastingOption(id, "Allow in every project")
	}
	return onceOption(id, "Allow once")
}

// confirm asks a question that has only the answers yes and no.
func (t *thread) confirm(ctx context.Context, text string) bool {
	answer := t.choose(ctx, question{
		title:   text,
		kind:    sdk.ToolKindOther,
		options: []sdk.PermissionOption{onceOption("yes", "Yes")},
		refusal: "No",
	})
	return answer != refused
}

func (t *thread) confirmPlan(ctx context.Context) bool {
	answer := t.choose(ctx, question{
		title:   "Carry out this plan?",
		kind:    sdk.ToolKindSwitchMode,
		options: []sdk.PermissionOption{onceOption("yes", "Carry it out")},
		refusal: "Keep planning",
	})
	return answer != refused
}

// askTrust stores the user's decision on the project, as 'exarch trust' does.
func (t *thread) askTrust(ctx context.Context, asked *exarch.TrustQuestion) error {
	profile, sandbox, err := t.setup.TrySandbox(ctx)
	if err != nil {
		return err
	}
	const moved = "moved"
	options := []sdk.PermissionOption{
		lastingOption(string(exarch.TrustFull), "Trust it"),
		lastingOption(string(exarch.TrustReadOnly), "Trust it read-only"),
	}
	if asked.MovedFrom != "" {
		label := "It has moved from " + asked.MovedFrom + ": bring its trust, notes, undo and sessions"
		options = append(options, lastingOption(moved, label))
	}
	answer := t.choose(ctx, question{
		title:   "Trust this project?",
		kind:    sdk.ToolKindOther,
		content: trustContent(asked, profile, sandbox),
		options: options,
		refusal: "Do not trust",
	})
	if answer == refused {
		return errors.New("the project is not trusted, so nothing was run or sent")
	}
	if answer == moved {
		left, err := t.setup.FollowMove(asked.MovedFrom)
		for _, sentence := range left {
			t.send(sdk.UpdateAgentMessageText(fenced("", sentence)))
		}
		return err
	}
	return t.setup.Trust(ctx, exarch.Decision{Level: exarch.TrustLevel(answer)})
}

func trustContent(asked *exarch.TrustQuestion, profile string, sandbox event.Sandbox) []sdk.ToolCallContent {
	terms := fmt.Sprintf("%s\nGrant: %s\nSandbox %s: %s\n", asked.Root, profile, sandbox.Kind, sandbox.Summary)
	for _, gap := range sandbox.Gaps {
		terms += "Not enforced: " + gap + "\n"
	}
	if len(asked.Remotes) > 0 {
		terms += "Git may use your credentials for: " + strings.Join(asked.Remotes, ", ") + "\n"
	}
	if len(asked.Verify) > 0 {
		terms += "A task is not done until this passes: " + strings.Join(asked.Verify, "; ")
	}

	content := []sdk.ToolCallContent{verbatim("", terms)}
	if asked.Change != "" {
		change := "# Its " + exarch.ProjectConfig + " has changed since you accepted it:\n" + asked.Change
		content = append(content, verbatim("diff", change))
	}
	if asked.Config != "" {
		content = append(content, verbatim("", "# Full trust accepts "+exarch.ProjectConfig+":\n"+asked.Config))
	}
	return content
}
