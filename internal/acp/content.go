package acp

import (
	"encoding/base64"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// This file makes the protocol's pieces of content.

// startStep shows the editor a new step, which the protocol calls a tool call.
func startStep(
	id sdk.ToolCallId, title string, kind sdk.ToolKind, status sdk.ToolCallStatus, details ...sdk.ToolCallStartOpt,
) sdk.SessionUpdate {
	return sdk.StartToolCall(id, title, append(details, sdk.WithStartKind(kind), sdk.WithStartStatus(status))...)
}

func statusOf(ok bool) sdk.ToolCallStatus {
	if ok {
		return sdk.ToolCallStatusCompleted
	}
	return sdk.ToolCallStatusFailed
}

// planOf returns a to-do list, which the protocol calls a plan. It is never nil, which would be sent as null.
func planOf(items []event.Item) []sdk.PlanEntry {
	entries := []sdk.PlanEntry{}
	for _, item := range event.Listed(items) {
		status := sdk.PlanEntryStatusPending
		switch item.Status {
		case event.ItemDoing:
			status = sdk.PlanEntryStatusInProgress
		case event.ItemDone:
			status = sdk.PlanEntryStatusCompleted
		}
		entry := sdk.PlanEntry{Content: item.Text, Priority: sdk.PlanEntryPriorityMedium, Status: status}
		entries = append(entries, entry)
	}
	return entries
}

func imageBlock(image event.Part) sdk.ContentBlock {
	return sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType)
}

// diffs gives each hunk of a unified diff as the protocol has it: the text before, and the text after.
func diffs(path, unified string) (content []sdk.ToolCallContent) {
	// What comes before the first hunk is only the files' names.
	hunks := strings.Split("\n"+unified, "\n@@")[1:]
	if len(hunks) == 0 && unified != "" {
		return []sdk.ToolCallContent{verbatim("", unified)}
	}
	for _, hunk := range hunks {
		_, lines, _ := strings.Cut(hunk, "\n")
		// The old text is given even if it is empty. Without it, the editor would take the hunk for a whole new file.
		content = append(content, sdk.ToolDiffContent(path, sideOf(lines, '+'), sideOf(lines, '-')))
	}
	return content
}

// sideOf returns the lines of a hunk that are unchanged or have this sign.
func sideOf(lines string, sign byte) string {
	var text strings.Builder
	for line := range strings.SplitSeq(lines, "\n") {
		if line != "" && (line[0] == ' ' || line[0] == sign) {
			text.WriteString(line[1:] + "\n")
		}
	}
	return text.String()
}

// verbatim keeps text from being read as markdown.
func verbatim(language, text string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(fenced(language, text)))
}

func fenced(language, text string) string {
	return screen.Fenced(language, screen.ForTerminal(text)) + "\n"
}

// title is the start of text's first line.
func title(text string) string {
	const maxLength = 120
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if short := fmt.Sprintf("%.*s", maxLength, line); short != line {
		line = short + "…"
	}
	return screen.ForTerminal(line)
}
