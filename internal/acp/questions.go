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
	"github.com/exarch-go/exarch/sandbox/world"
)

func option(id, name string, kind sdk.PermissionOptionKind) sdk.PermissionOption {
	return sdk.PermissionOption{OptionId: sdk.PermissionOptionId(id), Name: name, Kind: kind}
}

const no = "no"

// choose shows a question as a step of its own, and returns the id of an option that it offered, or no.
func (t *thread) choose(ctx context.Context, heading string, kind sdk.ToolKind, content []sdk.ToolCallContent, refusal string, options ...sdk.PermissionOption) string {
	t.catchUp(ctx)
	id := sdk.ToolCallId("question-" + rand.Text()[:8])
	options = append(options, option(no, refusal, sdk.PermissionOptionKindRejectOnce))
	t.send(sdk.StartToolCall(id, heading, sdk.WithStartKind(kind), sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartContent(content)))
	response, err := t.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{
		SessionId: t.id,
		Options:   options,
		ToolCall: sdk.ToolCallUpdate{
			ToolCallId: id,
			Title:      sdk.PatchSet(heading),
			Kind:       sdk.PatchSet(kind),
			Content:    sdk.PatchSet(content),
		},
	})
	answer, chosen := no, response.Outcome.Selected
	if err == nil && chosen != nil && slices.ContainsFunc(options, func(o sdk.PermissionOption) bool { return o.OptionId == chosen.OptionId }) {
		answer = string(chosen.OptionId)
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(statusOf(answer != no))))
	return answer
}

// Ask puts a grant's question to the user.
func (t *thread) Ask(ctx context.Context, q world.Question) world.Answer {
	var content []sdk.ToolCallContent
	onlyHosts := true
	for _, item := range q.Items {
		what := fmt.Sprintf("%s %s", item.Effect.Kind, item.Effect.Target)
		if item.By != "" {
			what += ", by " + item.By
		}
		content = append(content, verbatim("", what+"\n"+item.Reason))
		if item.Diff != "" {
			content = append(content, diffs(item.Effect.Target, item.Diff)...)
		}
		onlyHosts = onlyHosts && item.Effect.Kind == world.Connect
	}
	heading := fmt.Sprintf("Allow these %d effects?", len(q.Items))
	if len(q.Items) == 1 {
		heading = title(fmt.Sprintf("Allow %s %s?", q.Items[0].Effect.Kind, q.Items[0].Effect.Target))
	}
	options := []sdk.PermissionOption{option(world.Once.String(), "Allow once", sdk.PermissionOptionKindAllowOnce)}
	if !q.EachTime {
		options = append(options,
			option(world.Session.String(), "Allow in this session", sdk.PermissionOptionKindAllowAlways),
			option(world.Project.String(), "Allow in this project", sdk.PermissionOptionKindAllowAlways))
	}
	if !q.EachTime && onlyHosts {
		options = append(options, option(world.Everywhere.String(), "Allow in every project", sdk.PermissionOptionKindAllowAlways))
	}
	chosen := t.choose(ctx, heading, sdk.ToolKindOther, content, "Deny", options...)
	for answer := world.Once; answer <= world.Everywhere; answer++ {
		if answer.String() == chosen {
			return answer
		}
	}
	return world.No
}

func (t *thread) confirm(ctx context.Context, question string) bool {
	return t.choose(ctx, question, sdk.ToolKindOther, nil, "No", option("yes", "Yes", sdk.PermissionOptionKindAllowOnce)) != no
}

func (t *thread) acceptPlan(ctx context.Context) bool {
	return t.choose(ctx, "Carry out this plan?", sdk.ToolKindSwitchMode, nil, "Keep planning", option("yes", "Carry it out", sdk.PermissionOptionKindAllowOnce)) != no
}

// askTrust stores the user's decision on the project, as 'exarch trust' does.
func (t *thread) askTrust(ctx context.Context) error {
	q, err := t.setup.ReviewTrust(ctx)
	if err != nil {
		return err
	}
	profile, sandbox, err := t.setup.TrySandbox(ctx)
	if err != nil {
		return err
	}
	terms := fmt.Sprintf("%s\nGrant: %s\nSandbox %s: %s\n", q.Root, profile, sandbox.Kind, sandbox.Summary)
	for _, gap := range sandbox.Gaps {
		terms += "Not enforced: " + gap + "\n"
	}
	if len(q.Verify) > 0 {
		terms += "A task is not done until this passes: " + strings.Join(q.Verify, "; ")
	}
	content := []sdk.ToolCallContent{verbatim("", terms)}
	if q.Config != "" {
		content = append(content, verbatim("", "# Full trust accepts "+exarch.ProjectConfig+":\n"+q.Config))
	}
	answer := t.choose(ctx, "Trust this project?", sdk.ToolKindOther, content, "Do not trust",
		option(string(exarch.TrustFull), "Trust it", sdk.PermissionOptionKindAllowAlways),
		option(string(exarch.TrustReadOnly), "Trust it read-only", sdk.PermissionOptionKindAllowAlways))
	if answer == no {
		return errors.New("the project is not trusted, so nothing was run or sent")
	}
	return t.setup.Trust(ctx, exarch.Decision{Level: exarch.TrustLevel(answer)})
}
