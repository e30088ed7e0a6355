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
	// Temporary marks a fault that a protocol knows to be worth a retry.
	Temporary bool

	kind   string // the error's type, where it has a code as well
	header http.Header
	delay  time.Duration // the wait that the body asks for
}

// Error returns the server's own words.
func (f *Fault) Error() string { return f.Message }

// ParseFault reads an error in any of the shapes that servers give it.
func ParseFault(body []byte) *Fault {
	body = bytes.TrimSpace(body)
	f := &Fault{}
	f.read(body)
	f.Code = cmp.Or(f.Code, f.kind)
	f.Message = cmp.Or(f.Message, string(body))
	return f
}

// read takes what it can from an error, which may be a string, a list of errors, or an object with one nested in it.
func (f *Fault) read(body []byte) {
	if err := json.Unmarshal(body, &f.Message); err == nil {
		return
	}
	var list []json.RawMessage
	if err := json.Unmarshal(body, &list); err == nil && len(list) > 0 {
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

	// A nested object says more than the outer message does. A nested string is used only for lack of a message.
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
	unrecognised := f.Message == string(bytes.TrimSpace(body))
	if unrecognised {
		f.Code = codeNotAStream
		f.Message = "the answer is not a stream of events: " + f.Message
	}
	return f
}

const codeNotAStream = "not_a_stream"

// says reports whether the fault's code or message has one of the phrases, in any letter case. The parts of a phrase,
// split at "…", may stand anywhere.
func (f *Fault) says(phrases ...string) bool {
	text := strings.ToLower(f.Code + " " + f.kind + " " + f.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return containsParts(text, phrase) })
}

func containsParts(text, phrase string) bool {
	for part := range strings.SplitSeq(phrase, "…") {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// The words in which providers report each kind of failure.
var (
	quotaPhrases = []string{
		"insufficient_quota", "usage_limit", "billing_hard_limit", "credit balance is too low", "insufficient balance",
		"specified api usage limits", "used all available credits",
	}
	authPhrases     = []string{"authentication_error", "invalid_api_key", "api key not valid", "incorrect api key"}
	overflowPhrases = []string{
		"prompt is too long", "prompt too long", "input is too long", "exceed…context window", "exceed…context limit",
		"context_length_exceeded", "input token count…exceeds", "maximum prompt length", "maximum context length",
		"exceed_context_size_error", "exceeds the available context size", "exceeds the context length",
		"longer than the context length", "reduce the length of the messages", "range of input length",
		"exceeded model token limit",
	}
	reasoningPhrases = []string{
		"bound to a different conversation", "invalid…signature…thinking", "thinking…cannot be modified",
		"invalid_encrypted_content", "encrypted content…could not be", "thought signature…not valid",
		"corrupted thought signature", "invalid thought signature",
	}
	imagePhrases = []string{"image input is not supported", "support image input", "missing data required for image"}
	// rejectionPhrases blame the request, and not the server.
	rejectionPhrases = []string{"invalid", "permission", "not_found", "policy", "content_filter", codeNotAStream}
)

// classify returns the kind of failure that this is, or nil. ErrUnavailable is worth a retry.
func (f *Fault) classify() error {
	status := f.status()
	badRequest := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	serverError := status >= http.StatusInternalServerError
	switch {
	case status == http.StatusPaymentRequired, f.says(quotaPhrases...):
		return provider.ErrQuota
	case status == http.StatusUnauthorized, f.says(authPhrases...):
		return provider.ErrAuth
	case status == http.StatusTooManyRequests: // before overflow, since its text may speak of too many tokens
		return provider.ErrUnavailable
	case status == http.StatusRequestEntityTooLarge, f.says(overflowPhrases...):
		return provider.ErrOverflow
	case f.says(reasoningPhrases...):
		return provider.ErrBoundReasoning
	case f.says(imagePhrases...), badRequest && f.says("image", "multimodal"):
		return provider.ErrImage
	case f.Temporary, serverError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return provider.ErrUnavailable
	case status == 0 && !f.says(rejectionPhrases...):
		// The request was accepted, so what broke afterwards is the server's.
		return provider.ErrUnavailable
	}
	return nil
}

// status returns the response's status. An error inside a stream has none, but may give one as its code.
func (f *Fault) status() int {
	code, _ := strconv.Atoi(f.Code)
	isErrorStatus := code >= 400 && code < 600
	if f.Status == 0 && isErrorStatus {
		return code
	}
	return f.Status
}

const statusOverloaded = 529 // Anthropic's own

// isBusy reports whether the provider is up, but has too much to do.
func (f *Fault) isBusy() bool {
	switch f.status() {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded:
		return true
	}
	return f.says("overloaded", "rate_limit")
}

// retryAfter returns how long the server asks to be left alone, if it says.
func (f *Fault) retryAfter() (time.Duration, bool) {
	if wait, ok := parseWait(f.header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	after := f.header.Get("Retry-After")
	if wait, ok := parseWait(after, time.Second); ok {
		return wait, true
	}
	if date, err := http.ParseTime(after); err == nil {
		return max(0, time.Until(date)), true
	}
	return f.delay, f.delay > 0
}

// parseWait reads a number of units. It gives at most a day, so that a huge number cannot overflow.
func parseWait(text string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(text, 64)
	if err == nil && count >= 0 {
		wait := min(count*float64(unit), float64(24*time.Hour))
		return time.Duration(wait), true
	}
	return 0, false
}
