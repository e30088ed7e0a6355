// Package scripted is a model that says what it is told to, on loopback, in all
// five protocols. It refuses what the real servers refuse: unknown fields, calls
// without results, altered or foreign reasoning, and the like. It shares no code
// with the adapters that it checks.
package scripted

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/exarch-go/exarch/event"
)

// A Turn is the model's answer to one request.
type Turn struct {
	Thinking, Text string
	Calls          []Call
	// Usage, if zero, is a token for every four bytes.
	Usage event.Usage
	// Length ends the reply as if it had reached its cap.
	Length bool

	// Cut ends the stream before its terminal event, Hang falls silent there, and
	// Error puts an error there, with Code or else as an overload.
	Cut, Hang   bool
	Error, Code string
	// Overflow answers that the prompt is too long, in the protocol's own words.
	Overflow bool
	// Status and Body, if either is set, are the whole response.
	Status int
	Body   string
	Header http.Header
}

// A Call is a call of a tool. Without an ID it is given one.
type Call struct{ ID, Name, Arguments string }

// Ral is a call of the shell.
func Ral(command string) Call {
	return Call{Name: "ral", Arguments: encode(object{"command": command})}
}

// A Request is what the model was asked.
type Request struct {
	Protocol, Model, System string
	Tools                   []string
	// Messages has one entry for each of the protocol's own, but calls and what
	// they come with are always one message.
	Messages  []*event.Message
	MaxTokens int
	Header    http.Header
	Body      []byte

	path   string
	prefix string // for Anthropic, what reasoning is bound to
}

// Last is all the text that the model has been sent since its last turn, results included.
func (r Request) Last() string {
	var texts []string
	for _, m := range r.Messages {
		for _, p := range m.Parts {
			texts = append(texts, p.Text)
		}
		if m.Role == event.Assistant {
			texts = nil
		}
	}
	return strings.Join(texts, "\n")
}

// A Script answers requests. It may be called from several goroutines.
type Script func(Request) Turn

// Turns answers with each turn in order, and after the last with an error.
func Turns(turns ...Turn) Script {
	var mu sync.Mutex
	return func(Request) Turn {
		mu.Lock()
		defer mu.Unlock()
		if len(turns) == 0 {
			return Turn{Status: http.StatusBadRequest, Body: `{"error":{"message":"the script has no more turns"}}`}
		}
		next := turns[0]
		turns = turns[1:]
		return next
	}
}

// A Server serves a script.
type Server struct {
	// URL has no path. Each protocol is at its usual one below it.
	URL string

	script Script
	http   *http.Server

	mu         sync.Mutex
	requests   []Request
	rejections []string
}

// Start serves a script until Close. It panics if it cannot listen on loopback.
func Start(script Script) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve)}
	go s.http.Serve(listener)
	return s
}

// Close stops the server, and ends any request that hangs.
func (s *Server) Close() { s.http.Close() }

// Requests lists the requests that were accepted.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Rejections says why each refused request was refused.
func (s *Server) Rejections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejections)
}

type protocol struct {
	name, suffix string
	read         func(*Request) error
	// write returns a turn's events, and apart from them those that end it.
	write func(Request, Turn) (events, ending []string)
	// fail returns an error as a body, and as an event.
	fail     func(code, message string) (body, event string)
	overflow string
}

var protocols = []protocol{
	{"anthropic", "/messages", readAnthropic, writeAnthropic, failAnthropic, "prompt is too long: 210000 tokens > 200000 maximum"},
	{"completions", "/chat/completions", readChat, writeChat, failChat, "This model's maximum context length is 128000 tokens."},
	{"responses", "/responses", readResponses, writeResponses, failResponses, "Your input exceeds the context window of this model."},
	{"gemini", ":streamGenerateContent", readGemini, writeGemini, failGemini, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."},
	{"ollama", "/api/chat", readOllama, writeOllama, failOllama, "the input length exceeds the context length"},
}

// Model is the one model that the server lists. It answers to any name.
const Model = "scripted"

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(protocols, func(p protocol) bool { return strings.HasSuffix(r.URL.Path, p.suffix) })
	switch {
	case r.URL.Path == "/api/show":
		io.WriteString(w, `{"capabilities":["tools","thinking","vision"],"model_info":{"general.architecture":"x","x.context_length":131072}}`)
	case r.URL.Path == "/api/tags":
		io.WriteString(w, encode(object{"models": []object{{"name": Model}}}))
	case strings.HasSuffix(r.URL.Path, "/models"):
		io.WriteString(w, encode(object{"data": []object{{"id": Model}}}))
	case i < 0 || r.Method != http.MethodPost:
		http.NotFound(w, r)
	default:
		s.converse(w, r, protocols[i])
	}
}

func (s *Server) converse(w http.ResponseWriter, r *http.Request, p protocol) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	refuse := func(message string) {
		text, _ := p.fail("invalid_request_error", message)
		w.WriteHeader(http.StatusBadRequest)
		io.WriteString(w, text)
	}
	req := Request{Protocol: p.name, Header: r.Header, Body: body, path: r.URL.RequestURI()}
	if !utf8.Valid(body) {
		err = errors.New("the body is not valid UTF-8")
	} else if err = p.read(&req); err == nil {
		err = checkTurns(req)
	}
	s.mu.Lock()
	if err != nil {
		s.rejections = append(s.rejections, p.name+": "+err.Error())
	} else {
		s.requests = append(s.requests, req)
	}
	s.mu.Unlock()
	if err != nil {
		refuse(err.Error())
		return
	}

	turn := s.script(req)
	maps.Copy(w.Header(), turn.Header)
	if turn.Overflow {
		refuse(p.overflow)
		return
	}
	if turn.Status != 0 || turn.Body != "" {
		w.WriteHeader(cmp.Or(turn.Status, http.StatusOK))
		io.WriteString(w, turn.Body)
		return
	}
	events, ending := p.write(req, complete(turn, req))
	if turn.Error != "" {
		_, event := p.fail(cmp.Or(turn.Code, "overloaded_error"), turn.Error)
		events = append(events, event)
	} else if !turn.Cut && !turn.Hang {
		events = append(events, ending...)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	io.WriteString(w, strings.Join(events, ""))
	if turn.Hang {
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

// complete fills in what a turn leaves to the server.
func complete(turn Turn, req Request) Turn {
	output := len(turn.Text) + len(turn.Thinking)
	turn.Calls = slices.Clone(turn.Calls)
	for i, call := range turn.Calls {
		turn.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%.6x_%d", sha256.Sum224(req.Body), i))
		output += len(call.Arguments)
	}
	if turn.Usage == (event.Usage{}) {
		turn.Usage = event.Usage{Input: len(req.Body) / 4, Output: output/4 + 1}
	}
	return turn
}

func isPlainName(name string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

// checkTurns holds a conversation to what every protocol demands.
func checkTurns(req Request) error {
	if req.Model == "" || len(req.Messages) == 0 || req.Messages[0].Role != event.User {
		return errors.New("a request needs a model, and a conversation that the user starts")
	}
	for _, name := range req.Tools {
		if !isPlainName(name) {
			return fmt.Errorf("%q is not a tool's name", name)
		}
	}
	var open []string
	for _, m := range req.Messages {
		for i, p := range m.Parts {
			switch at := slices.Index(open, p.ID); {
			case p.Kind == event.ResultPart && at < 0:
				return fmt.Errorf("the result %q answers no call", p.ID)
			case p.Kind == event.ResultPart:
				open = slices.Delete(open, at, at+1)
			case len(open) > 0 && (m.Role == event.User || i == 0):
				return fmt.Errorf("the call %q must be followed by its result", open[0])
			case p.Kind == event.CallPart && !p.Complete():
				return fmt.Errorf("the arguments of %q are not a JSON object", p.ID)
			case p.Kind == event.CallPart:
				open = append(open, p.ID)
			}
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the call %q has no result", open[0])
	}
	if req.Messages[len(req.Messages)-1].Role != event.User {
		return errors.New("the conversation must end with the user's turn")
	}
	return nil
}

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// decode refuses fields that v does not have.
func decode(data []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	if err := d.Decode(v); err != nil {
		return err
	}
	if d.More() {
		return errors.New("there is more after the JSON")
	}
	return nil
}

// named writes an event whose name is repeated in its data.
func named(name string, fields object) string {
	fields["type"] = name
	return "event: " + name + "\n" + data(fields)
}

func data(v any) string { return "data: " + encode(v) + "\n\n" }

// halves splits text as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool { return s == "" })
}

// sign makes a signature that only the same things give again.
func sign(things ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(things, "\x00")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (r *Request) add(role event.Role, parts ...event.Part) {
	r.Messages = append(r.Messages, &event.Message{Role: role, Parts: parts})
}

func textPart(text string) event.Part { return event.Part{Kind: event.TextPart, Text: text} }

func imagePart(dataURL string) (event.Part, error) {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(dataURL, "data:"), ";base64,")
	image, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || http.DetectContentType(image) != mediaType {
		return event.Part{}, errors.New("the image is not of its media type")
	}
	return event.Part{Kind: event.ImagePart, MediaType: mediaType, Data: image}, nil
}

// Config returns the text of a config.ral that makes the server exarch's model, "scripted/scripted", at no cost.
func (s *Server) Config() string {
	return fmt.Sprintf(`return [
  scripted: [endpoint: '%s/v1', protocol: 'completions', key: %s],
  model: 'scripted/%[3]s',
  models: [:, 'scripted/%[3]s': [window: 200000, input: 0, output: 0]],
]`, s.URL, "`none", Model)
}
