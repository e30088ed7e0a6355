package provider_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/anthropic"
	completions "github.com/exarch-go/exarch/internal/provider/chat"
	"github.com/exarch-go/exarch/internal/provider/gemini"
	"github.com/exarch-go/exarch/internal/provider/ollama"
	"github.com/exarch-go/exarch/internal/provider/responses"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

var protocols = map[string]wire.Protocol{
	"anthropic": anthropic.Protocol{},
	"chat":      completions.Protocol{},
	"gemini":    gemini.Protocol{},
	"ollama":    ollama.Protocol{},
	"responses": responses.Protocol{},
}

// TestRecordings decodes what real servers sent, and compares with another decoder's reading.
func TestRecordings(t *testing.T) {
	if os.Getenv("EXARCH_TEST_DATA") == "" {
		t.Skip("EXARCH_TEST_DATA names no folder of recordings")
	}
	dir := filepath.Join(os.Getenv("EXARCH_TEST_DATA"), "streams")
	var expected map[string]map[string]any
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &expected); err != nil || len(expected) == 0 {
		t.Fatalf("no expectations: %v", err)
	}
	for name, want := range expected {
		stream, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		protocol, _, _ := strings.Cut(name, "/")
		if strings.HasSuffix(name, ".jsonl") {
			lines := strings.Split(strings.TrimSpace(string(stream)), "\n")
			stream = []byte(events(lines...))
			if protocol == "chat" {
				stream = append(stream, "data: [DONE]\n\n"...)
			}
		}
		if usage, ok := want["usage"].(map[string]any); ok && usage["reasoning"] == nil {
			usage["reasoning"] = 0.0
		}
		if failure, ok := want["error"].(map[string]any); ok {
			failure["code"] = fmt.Sprint(failure["code"])
		}
		for how, reader := range map[string]io.Reader{
			"whole":    bytes.NewReader(stream),
			"bytewise": iotest.OneByteReader(bytes.NewReader(stream)),
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				got := summarise(t, protocols[protocol], reader)
				for field := range want {
					if !reflect.DeepEqual(got[field], want[field]) {
						t.Errorf("%s: got %v, want %v", field, got[field], want[field])
					}
				}
			})
		}
	}
}

type object = map[string]any

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// thinkingBytes leaves out the blank line that is put between the parts of a summary.
func thinkingBytes(m *event.Message) int {
	length := len(m.Join(event.ReasoningPart))
	for _, p := range m.Parts {
		breaks := max(0, strings.Count(p.Native, `"summary_text"`)-1)
		length -= breaks * len("\n\n")
	}
	return length
}

// summariseBlobs describes the signatures and encrypted reasoning in a message as it would be sent back, which is
// where they matter.
func summariseBlobs(protocol wire.Protocol, m *event.Message) []object {
	isOpaque := func(p event.Part) bool { return p.Kind == event.OpaquePart }
	parts := slices.DeleteFunc(slices.Clone(m.Parts), isOpaque)
	_, replayed := protocol.Encode(event.Assistant, parts)

	blobs := []object{}
	tokens := json.NewDecoder(bytes.NewReader(wire.JSON(replayed)))
	var previous json.Token
	for {
		token, err := tokens.Token()
		if err != nil {
			return blobs
		}
		switch previous {
		case "signature", "data", "encrypted_content", "thoughtSignature":
			blob, _ := token.(string)
			blobs = append(blobs, object{"bytes": len(blob), "sha256": hash(blob)})
		}
		previous = token
	}
}

func summariseCalls(m *event.Message) []object {
	calls := []object{}
	for _, c := range m.Calls() {
		call := object{"id": nil, "name": c.Name, "arguments": nil}
		if !wire.IsInvented(c.ID) {
			call["id"] = c.ID
		}
		if c.Complete() {
			call["arguments"] = json.RawMessage(c.Arguments)
		} else {
			call["unparsable_arguments"] = c.Arguments
		}
		calls = append(calls, call)
	}
	return calls
}

// summarise decodes a stream, and describes the reply in the form of expected.json.
func summarise(t *testing.T, protocol wire.Protocol, stream io.Reader) (summary object) {
	var draft wire.Draft
	err := protocol.Decode(stream, &draft)
	reply := draft.Reply()
	m := reply.Message
	fields := object{
		"text_bytes":     len(m.Text()),
		"text_sha256":    hash(m.Text()),
		"thinking_bytes": thinkingBytes(m),
		"opaque":         summariseBlobs(protocol, m),
		"tool_calls":     summariseCalls(m),
		"stop":           reply.Stop,
		"stop_raw":       reply.StopRaw,
	}
	if u := reply.Usage; u != (event.Usage{}) {
		fields["usage"] = object{
			"input_total":  u.Prompt(),
			"cache_read":   u.CacheRead,
			"cache_write":  u.CacheWrite,
			"output_total": u.Output,
			"reasoning":    u.Reasoning,
		}
	}
	if fault, ok := errors.AsType[*wire.Fault](err); ok {
		fields["stop"] = "error"
		fields["error"] = object{"code": fault.Code, "message": fault.Message}
	} else if err != nil {
		t.Fatal(err)
	}
	json.Unmarshal(wire.JSON(fields), &summary)
	return summary
}

func events(lines ...string) string { return "data: " + strings.Join(lines, "\n\ndata: ") + "\n\n" }

func toolCalls(pieces ...string) string {
	for i, piece := range pieces {
		pieces[i] = `{"choices":[{"delta":{"tool_calls":[` + piece + `]}}]}`
	}
	return events(append(pieces, "[DONE]")...)
}

// oddStreams are shapes that servers are known to send, and that no recording has.
var oddStreams = []struct{ name, protocol, stream, want string }{
	{
		name:     "one index for every call",
		protocol: "chat",
		stream: toolCalls(
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`,
			`{"index":0,"id":"b","function":{"name":"g","arguments":"{}"}}`,
		),
		want: "tool_calls call:f{} call:g{}",
	},
	{
		name:     "no ids, from index 1",
		protocol: "chat",
		stream: toolCalls(
			`{"index":1,"function":{"name":"f","arguments":"{\"a\""}}`,
			`{"index":1,"function":{"arguments":":1}"}}`,
			`{"index":1,"function":{"name":"f","arguments":"{}"}}`,
		),
		want: `tool_calls call:f{"a":1} call:f{}`,
	},
	{
		name:     "id and name repeated",
		protocol: "chat",
		stream: toolCalls(
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`,
			`{"index":0,"id":"a","function":{"name":"f","arguments":"}"}}`,
			`{"index":0,"id":"a","function":{"name":"f","arguments":""}}`,
		),
		want: "tool_calls call:f{}",
	},
	{
		name:     "interleaved calls",
		protocol: "chat",
		stream: toolCalls(
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`,
			`{"index":1,"id":"b","function":{"name":"g","arguments":{"x":1}}}`,
			`{"index":0,"function":{"arguments":"}"}}`,
		),
		want: `tool_calls call:f{} call:g{"x":1}`,
	},
	{
		name:     "content in chunks, no DONE",
		protocol: "chat",
		stream: events(
			`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}}]}`,
			`{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`,
		),
		want: "end reasoning:hm text:hi",
	},
	{
		name:     "a filtered reply",
		protocol: "chat",
		stream: events(
			`{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`,
			"[DONE]",
		),
		want: "refused",
	},
	{
		name:     "a BOM, CRLF, data on two lines, no last blank line",
		protocol: "chat",
		stream:   "\uFEFFdata:{\"choices\":\r\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\r\n\r\ndata: [DONE]",
		want:     "end text:hi",
	},
	{
		name:     "a line of a megabyte",
		protocol: "chat",
		stream: events(
			`{"pad":"`+strings.Repeat("x", 1<<20)+`","choices":[{"delta":{"content":"hi"}}]}`,
			"[DONE]",
		),
		want: "end text:hi",
	},
	{
		name:     "unknown events, interleaved blocks",
		protocol: "anthropic",
		stream: events(
			`{"type":"news","index":"x","delta":7,"usage":null}`,
			`ping`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}}`,
			`{"type":"content_block_start","index":1,`+
				`"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}}`,
			`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"x\":1}"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"text":"b"}}`,
			`{"type":"message_stop"}`,
		),
		want: `tool_calls text:ab call:f{"x":1}`,
	},
	{
		name:     "a search, paused",
		protocol: "anthropic",
		stream: events(
			`{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"partial_json":"{\"query\":\"go\"}"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}`,
			`{"type":"message_stop"}`,
		),
		want: `pause opaque:{"input":{"query":"go"},"type":"server_tool_use"}`,
	},
	{
		name:     "a refusal",
		protocol: "anthropic",
		stream: events(
			`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`,
			`{"type":"message_stop"}`,
		),
		want: "refused",
	},
	{
		name:     "output only at the end",
		protocol: "responses",
		stream: events(
			`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"hi"}]}]}}`,
		),
		want: "end text:hi",
	},
	{
		name:     "a blocked prompt",
		protocol: "gemini",
		stream:   events(`{"promptFeedback":{"blockReason":"SAFETY"}}`),
		want:     "refused",
	},
	{
		name:     "an unknown reason",
		protocol: "gemini",
		stream:   events(`{"candidates":[{"finishReason":"NEW"}]}`),
		want:     "refused",
	},
	{
		name:     "a call with no id or arguments",
		protocol: "gemini",
		stream: events(
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f"}}]},"finishReason":"STOP"}]}`,
		),
		want: "tool_calls call:f{}",
	},
}

func TestOddStreams(t *testing.T) {
	for _, test := range oddStreams {
		var draft wire.Draft
		err := protocols[test.protocol].Decode(strings.NewReader(test.stream), &draft)
		reply := draft.Reply()
		got := string(reply.Stop)
		for _, p := range reply.Message.Parts {
			got += " " + string(p.Kind) + ":" + p.Text
			switch p.Kind {
			case event.CallPart:
				got += p.Name + p.Arguments
				if p.ID == "" {
					t.Errorf("%s: a call has no id", test.name)
				}
			case event.OpaquePart:
				got += p.Native
			}
		}
		if err != nil || got != test.want {
			t.Errorf("%s: got %s (%v), want %s", test.name, got, err, test.want)
		}
	}
}

// FuzzDecode checks that whatever is decoded can be sent back.
func FuzzDecode(f *testing.F) {
	for _, test := range oddStreams {
		if len(test.stream) < 4096 {
			f.Add(test.stream)
		}
	}
	f.Add(`{"message":{"content":"hi","tool_calls":[{"function":{"name":"f","arguments":{}}}]},"done":true}`)
	f.Add(`[{"error":{"code":429,"details":[{"retryDelay":"3s"}]}}]`)
	f.Fuzz(func(t *testing.T, stream string) {
		wire.ParseFault([]byte(stream))
		for name, protocol := range protocols {
			var draft wire.Draft
			if protocol.Decode(strings.NewReader(stream), &draft) != nil {
				continue
			}
			m := draft.Reply().Message
			m.Origin = "p/m"
			client := offline(provider.Model{Provider: "p", ID: "m"}, protocol, func(r *http.Request) {
				if body, _ := io.ReadAll(r.Body); !json.Valid(body) {
					t.Errorf("%s: %s", name, body)
				}
			})
			client.Stream(t.Context(), provider.Request{Messages: []*event.Message{event.UserText("hi"), m}}, nil)
		}
	})
}

type transport func(*http.Request)

func (see transport) RoundTrip(r *http.Request) (*http.Response, error) {
	see(r)
	return &http.Response{StatusCode: http.StatusTeapot, Body: http.NoBody}, nil
}

// offline makes a client whose requests go to see, and are then refused.
func offline(model provider.Model, protocol wire.Protocol, see func(*http.Request)) *wire.Client {
	return &wire.Client{
		Info:     model,
		Protocol: protocol,
		Endpoint: &url.URL{Scheme: "http", Host: "localhost"},
		HTTP:     &http.Client{Transport: transport(see)},
	}
}

// BenchmarkRequest400 builds and reads out the request after 399 others, of which only the last step is new.
func BenchmarkRequest400(b *testing.B) {
	for name, protocol := range protocols {
		b.Run(name, func(b *testing.B) {
			output := strings.Repeat("\tfmt.Println(\"one more line\")\n", 60)
			step := func(n int) []*event.Message {
				call := event.Part{
					Kind:      event.CallPart,
					ID:        fmt.Sprint("call_", n),
					Name:      "ral",
					Arguments: `{"command":"view-text main.go 1 60"}`,
				}
				return []*event.Message{
					{
						Role:   event.Assistant,
						Origin: "p/m",
						Parts:  []event.Part{{Kind: event.TextPart, Text: "Reading on."}, call},
					},
					{
						Role:  event.User,
						Parts: []event.Part{event.ResultOf(call, output, false)},
					},
				}
			}
			req := provider.Request{
				System:   strings.Repeat("A line of the prompt.\n", 600),
				Messages: []*event.Message{event.UserText("Fix it.")},
				Tools:    []event.Tool{{Name: "ral", Schema: json.RawMessage(`{"type":"object"}`)}},
			}
			for n := range 398 {
				req.Messages = append(req.Messages, step(n)...)
			}
			var sent int64
			readBody := func(r *http.Request) { sent, _ = io.Copy(io.Discard, r.Body) }
			client := offline(provider.Model{Provider: "p", ID: "m"}, protocol, readBody)
			old := len(req.Messages)
			client.Stream(b.Context(), req, nil)
			for b.Loop() {
				req.Messages = append(req.Messages[:old], step(398)...)
				client.Stream(b.Context(), req, nil)
			}
			b.ReportMetric(float64(sent)/1000, "KB")
		})
	}
}
