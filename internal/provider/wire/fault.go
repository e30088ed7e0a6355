package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/provider"
)

const maxErrorBody = 64 << 10

// A Fault is an error that a server reported, in its status or inside a stream.
type Fault struct {
	Status  int // of HTTP, or 0 inside a stream
	Code    string
	Message string
	// Passing marks a fault that a protocol knows to be worth a retry.
	Passing bool

	kind   string // the error's type, where it has a code as well
	header http.Header
	delay  time.Duration
}

func (f *Fault) Error() string { return f.Message }

// ParseFault reads an error in any of the shapes that servers give it.
func ParseFault(body []byte) *Fault {
	f := &Fault{}
	f.read(bytes.TrimSpace(body))
	f.Code = cmp.Or(f.Code, f.kind)
	f.Message = cmp.Or(f.Message, string(bytes.TrimSpace(body)))
	return f
}

func (f *Fault) read(body []byte) {
	var list []json.RawMessage
	if json.Unmarshal(body, &f.Message) == nil {
		return
	}
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		f.read(list[0])
		return
	}
	var e struct {
		Error, Detail, Code   json.RawMessage
		Message, Type, Status string
		Metadata              struct{ Raw string }          // OpenRouter: what the provider behind it said
		Details               []struct{ RetryDelay string } // Gemini
	}
	if Unmarshal(body, &e) != nil {
		return
	}
	f.Message = cmp.Or(e.Message, f.Message)
	if e.Metadata.Raw != "" {
		f.Message += ": " + e.Metadata.Raw
	}
	f.kind = cmp.Or(e.Type, e.Status, f.kind)
	if Present(e.Code) {
		f.Code = strings.Trim(string(e.Code), `"`)
	}
	for _, d := range e.Details {
		if delay, err := time.ParseDuration(d.RetryDelay); err == nil {
			f.delay = delay
		}
	}
	if Present(e.Error) && (e.Error[0] != '"' || f.Message == "") {
		f.read(e.Error)
	} else if Present(e.Detail) && f.Message == "" {
		f.read(e.Detail)
	}
}

// Present reports whether a field was sent with a value.
func Present(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

// NotAStream is the fault of a successful response that holds something other than a reply.
func NotAStream(body []byte) *Fault {
	body = bytes.TrimPrefix(bytes.TrimSpace(body), []byte("error:")) // llama.cpp's own field
	f := ParseFault(body)
	if f.Message == string(bytes.TrimSpace(body)) {
		f.Code = codeNotAStream
		f.Message = "the answer is not a stream of events: " + f.Message
	}
	return f
}

const codeNotAStream = "not_a_stream"

// says reports whether the fault's code or message has one of the phrases. A
// phrase's parts, split at "…", may be anywhere.
func (f *Fault) says(phrases ...string) bool {
	text := strings.ToLower(f.Code + " " + f.kind + " " + f.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		return !slices.ContainsFunc(strings.Split(phrase, "…"), func(part string) bool { return !strings.Contains(text, part) })
	})
}

// classify says what kind of failure this is. ErrUnavailable is worth a retry.
func (f *Fault) classify() error {
	status := f.status()
	switch {
	case f.says("insufficient_quota", "usage_limit", "billing_hard_limit", "credit balance is too low", "insufficient balance",
		"specified api usage limits", "used all available credits") || status == http.StatusPaymentRequired:
		return provider.ErrQuota
	case status == http.StatusUnauthorized || f.says("authentication_error", "invalid_api_key", "api key not valid", "incorrect api key"):
		return provider.ErrAuth
	case status == http.StatusTooManyRequests: // its text may speak of too many tokens
		return provider.ErrUnavailable
	case f.says("prompt is too long", "prompt too long", "input is too long", "exceed…context window", "exceed…context limit", "context_length_exceeded",
		"input token count…exceeds", "maximum prompt length", "maximum context length", "exceed_context_size_error",
		"exceeds the available context size", "exceeds the context length", "longer than the context length",
		"reduce the length of the messages", "range of input length", "exceeded model token limit"):
		return provider.ErrOverflow
	case status == http.StatusRequestEntityTooLarge:
		return provider.ErrOverflow
	case f.says("bound to a different conversation", "invalid…signature…thinking", "thinking…cannot be modified", "invalid_encrypted_content",
		"encrypted content…could not be", "thought signature…not valid", "corrupted thought signature", "invalid thought signature"):
		return provider.ErrBoundReasoning
	case f.says("image input is not supported", "support image input", "missing data required for image"),
		(status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && f.says("image", "multimodal"):
		return provider.ErrImage
	case f.Passing || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		return provider.ErrUnavailable
	case status == 0 && !f.says("invalid", "permission", "not_found", "policy", "content_filter", codeNotAStream):
		// The request was accepted, so what broke afterwards is the server's.
		return provider.ErrUnavailable
	}
	return nil
}

// status is the response's, or for an error inside a stream the one that it names.
func (f *Fault) status() int {
	if named, _ := strconv.Atoi(f.Code); f.Status == 0 && named >= 400 && named < 600 {
		return named
	}
	return f.Status
}

// busy tells a provider that is up but wants patience.
func (f *Fault) busy() bool {
	return slices.Contains([]int{429, 503, 529}, f.status()) || f.says("overloaded", "rate_limit")
}

// retryAfter is how long the server asks to be left alone, if it says.
func (f *Fault) retryAfter() (time.Duration, bool) {
	const day = 24 * 60 * 60
	if ms, err := strconv.ParseFloat(f.header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return time.Duration(min(ms, 1000*day) * float64(time.Millisecond)), true
	}
	after := f.header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, day) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(after); err == nil {
		return max(0, time.Until(date)), true
	}
	return f.delay, f.delay > 0
}
