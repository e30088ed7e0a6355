package record

import (
	"reflect"
	"testing"

	"github.com/exarch-go/exarch/event"
)

func TestOldEventsGainTheirTypedFields(t *testing.T) {
	const attached = "Look.\n\n<file path=\"a b\">\ntext\n</file>\n\n<skill name=\"s\">\ntext\n</skill>"
	const relayed = "<exarch>You are a child.</exarch>\nGo."
	const denial = "reading '/a' denied by active grant"
	const answered = "write /a: the user said yes, for this session"
	const spent = "the day's spend limit of $1.00 is reached"
	cases := [][2]event.Body{{
		&event.Prompt{From: event.FromUser, Text: attached},
		&event.Prompt{From: event.FromUser, Text: attached, Words: "Look.", Attachments: []event.Attachment{
			{Kind: event.AttachedFile, Name: "a b"}, {Kind: event.AttachedSkill, Name: "s"},
		}},
	}, {
		&event.Prompt{From: event.FromParent, Text: relayed},
		&event.Prompt{From: event.FromParent, Text: relayed, Words: "Go."},
	}, {
		&event.Epoch{Summary: "<exarch>So far.</exarch>"},
		&event.Epoch{Summary: "<exarch>So far.</exarch>", Words: "So far."},
	}, {
		&event.Decision{Outcome: event.Denied, Message: denial, Remedy: "--add-dir /a:ro"},
		&event.Decision{
			Outcome: event.Denied,
			Message: denial,
			Remedy:  "--add-dir /a:ro",
			Subject: "reading '/a'",
			Detail:  " by active grant",
			Flag:    event.Flag{Name: "--add-dir", Value: "/a:ro"},
		},
	}, {
		&event.Decision{Outcome: event.Answered, Effect: "write", Target: "/a", Message: answered},
		&event.Decision{Outcome: event.Answered, Effect: "write", Target: "/a", Message: answered, Answer: "session"},
	}, {
		&event.Verdict{Verify: event.Verify{Command: "first"}},
		&event.Verdict{Verify: event.Verify{Command: "first"}},
	}, {
		&event.Verdict{Verify: event.Verify{Command: "last"}},
		&event.Verdict{Verify: event.Verify{Command: "last"}, Final: true},
	}, {
		&event.End{Stop: event.StopSpend, Error: spent},
		&event.End{Stop: event.StopSpend, Error: spent, Limit: event.ScopeDay},
	}}
	for _, c := range cases {
		old, want := c[0], c[1]
		for revision, want := range []event.Body{want, old} {
			dir, _ := write(t, &event.Run{Revision: revision, Verify: []string{"first", "last"}}, old)
			rec, err := Read(dir)
			if err != nil {
				t.Fatal(err)
			}
			if got := rec.Events[2].Data; !reflect.DeepEqual(got, want) {
				t.Errorf("revision %d: got %+v, want %+v", revision, got, want)
			}
		}
	}
}
