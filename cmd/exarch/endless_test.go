//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// An endlessReply is an opening, and then one piece for ever. In the piece, WORDS stands for some text.
type endlessReply struct{ name, protocol, opening, piece string }

func sse(data string) string { return "data: " + data + "\n\n" }

func endlessReplies() []endlessReply {
	anthropicStart := func(block string) string {
		return sse(`{"type":"content_block_start","content_block":` + block + `}`)
	}
	anthropic := func(name, block, delta string) endlessReply {
		piece := sse(`{"type":"content_block_delta","delta":` + delta + `}`)
		return endlessReply{name: name, protocol: "anthropic", opening: anthropicStart(block), piece: piece}
	}
	completions := func(name, delta string) endlessReply {
		return endlessReply{name: name, protocol: "completions", piece: sse(`{"choices":[{"delta":` + delta + `}]}`)}
	}
	responses := func(item, event string) endlessReply {
		return endlessReply{
			name:     item,
			protocol: "responses",
			opening:  sse(`{"type":"response.output_item.added","output_index":0,"item":{"type":"` + item + `"}}`),
			piece:    sse(`{"type":"response.` + event + `.delta","output_index":0,"delta":"WORDS"}`),
		}
	}
	gemini := func(name, part string) endlessReply {
		piece := sse(`{"candidates":[{"content":{"parts":[` + part + `]}}]}`)
		return endlessReply{name: name, protocol: "gemini", piece: piece}
	}
	ollama := func(name, message string) endlessReply {
		return endlessReply{name: name, protocol: "ollama", piece: `{"message":` + message + "}\n"}
	}
	return []endlessReply{
		anthropic("text", `{"type":"text"}`, `{"text":"WORDS"}`),
		anthropic("thinking", `{"type":"thinking"}`, `{"thinking":"WORDS"}`),
		anthropic("arguments", `{"type":"tool_use"}`, `{"partial_json":"WORDS"}`),
		anthropic("signature", `{"type":"thinking"}`, `{"signature":"WORDS"}`),
		anthropic("citations", `{"type":"text"}`, `{"citation":{"cited_text":"WORDS"}}`),
		{name: "empty blocks", protocol: "anthropic", piece: anthropicStart(`{"type":"text"}`)},
		completions("text", `{"content":"WORDS"}`),
		completions("thinking", `{"reasoning_content":"WORDS"}`),
		completions("details", `{"reasoning_details":[{"type":"reasoning.text","text":"WORDS"}]}`),
		completions("empty details", `{"reasoning_details":[{}]}`),
		completions("arguments", `{"tool_calls":[{"index":0,"function":{"arguments":"WORDS"}}]}`),
		{name: "one line", protocol: "completions", opening: "data: ", piece: "WORDS"},
		{name: "one event", protocol: "completions", piece: "data: WORDS\n"},
		responses("message", "output_text"),
		responses("reasoning", "reasoning_summary_text"),
		responses("function_call", "function_call_arguments"),
		gemini("text", `{"text":"WORDS"}`),
		gemini("calls", `{"functionCall":{"name":"ral"}}`),
		gemini("other parts", `{"inlineData":"WORDS"}`),
		ollama("text", `{"content":"WORDS"}`),
		ollama("thinking", `{"thinking":"WORDS"}`),
		ollama("calls", `{"tool_calls":[{"function":{"name":"ral"}}]}`),
	}
}

func TestAnEndlessReplyIsEndedOnceAndEarly(t *testing.T) {
	// This leaves room for what the sockets hold, beside the largest event that exarch reads.
	const mostSent = 48 << 20
	words := strings.Repeat("and so on ", 100)
	for _, reply := range endlessReplies() {
		t.Run(reply.protocol+" "+reply.name, func(t *testing.T) {
			piece := strings.ReplaceAll(reply.piece, "WORDS", words)
			var replies, sent atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				io.Copy(io.Discard, request.Body)
				if strings.HasSuffix(request.URL.Path, "/show") {
					fmt.Fprint(w, "{}") // Ollama's description of the model
					return
				}
				replies.Add(1)
				_, err := io.WriteString(w, reply.opening)
				for err == nil && sent.Add(int64(len(piece))) < mostSent {
					_, err = io.WriteString(w, piece)
				}
			}))
			defer server.Close()

			r := newRig(t, reply.protocol, 200_000, scripted.Turns())
			r.configure(strings.NewReplacer(r.server.URL, server.URL))
			out, err := r.command("--prompt", "go").CombinedOutput()
			if err == nil || !strings.Contains(string(out), "the reply has no end") {
				t.Errorf("exarch ended with %v, and said %.500s", err, out)
			}
			if replies.Load() != 1 || sent.Load() >= mostSent {
				t.Errorf("exarch asked %d times, and took %d bytes", replies.Load(), sent.Load())
			}
		})
	}
}
