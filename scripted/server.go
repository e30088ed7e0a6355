package scripted

import (
	"cmp"
	"crypto/sha256"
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

// A Server serves a script. It is safe for concurrent use.
type Server struct {
	// URL is the server's address, with no path. Each protocol is at its usual path below it.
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

// Requests lists the requests that were accepted, in order of arrival.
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

// Model is the one model that the server lists. It answers to any name.
const Model = "scripted"

// Config returns the text of a config.ral that makes the server exarch's model, "scripted/scripted", at no cost.
func (s *Server) Config() string {
	return fmt.Sprintf(`return [
  scripted: [endpoint: '%s/v1', protocol: 'completions', key: %s],
  model: 'scripted/%[3]s',
  models: [:, 'scripted/%[3]s': [window: 200000, input: 0, output: 0]],
]`, s.URL, "`none", Model)
}

// A protocol is the server's side of one provider's API.
type protocol struct {
	name       string
	pathSuffix string
	// read fills in a request from its body, or says why the real server would refuse it.
	read func(*Request) error
	// write returns a turn's events, and apart from them those that end the stream.
	write func(Request, Turn) (events, ending []string)
	// fail returns an error as a body, and as an event.
	fail func(code, message string) (body, event string)
	// overflow is the real server's message for a prompt that is too long.
	overflow string
}

var protocols = []protocol{
	{
		name:       "anthropic",
		pathSuffix: "/messages",
		read:       readAnthropic,
		write:      writeAnthropic,
		fail:       failAnthropic,
		overflow:   "prompt is too long: 210000 tokens > 200000 maximum",
	},
	{
		name:       "completions",
		pathSuffix: "/chat/completions",
		read:       readChat,
		write:      writeChat,
		fail:       failChat,
		overflow:   "This model's maximum context length is 128000 tokens.",
	},
	{
		name:       "responses",
		pathSuffix: "/responses",
		read:       readResponses,
		write:      writeResponses,
		fail:       failResponses,
		overflow:   "Your input exceeds the context window of this model.",
	},
	{
		name:       "gemini",
		pathSuffix: ":streamGenerateContent",
		read:       readGemini,
		write:      writeGemini,
		fail:       failGemini,
		overflow:   "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
	},
	{
		name:       "ollama",
		pathSuffix: "/api/chat",
		read:       readOllama,
		write:      writeOllama,
		fail:       failOllama,
		overflow:   "the input length exceeds the context length",
	},
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	i := slices.IndexFunc(protocols, func(p protocol) bool { return strings.HasSuffix(path, p.pathSuffix) })
	switch {
	case path == "/api/show":
		io.WriteString(w, ollamaModelInfo)
	case path == "/api/tags":
		io.WriteString(w, encode(object{"models": []object{{"name": Model}}}))
	case strings.HasSuffix(path, "/models"):
		io.WriteString(w, encode(object{"data": []object{{"id": Model}}}))
	case i < 0 || r.Method != http.MethodPost:
		http.NotFound(w, r)
	default:
		s.converse(w, r, protocols[i])
	}
}

// converse checks a request for a reply, and answers it with the script's next turn.
func (s *Server) converse(w http.ResponseWriter, r *http.Request, p protocol) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := Request{Protocol: p.name, Header: r.Header, Body: body, path: r.URL.RequestURI()}
	err = p.parse(&req)
	s.remember(req, err)
	if err != nil {
		p.refuse(w, err.Error())
		return
	}

	turn := s.script(req)
	maps.Copy(w.Header(), turn.Header)
	switch {
	case turn.Overflow:
		p.refuse(w, p.overflow)
	case turn.Status != 0 || turn.Body != "":
		w.WriteHeader(cmp.Or(turn.Status, http.StatusOK))
		io.WriteString(w, turn.Body)
	default:
		p.stream(w, req, turn)
		if turn.Hang {
			http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}
}

func (s *Server) remember(req Request, rejection error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rejection != nil {
		s.rejections = append(s.rejections, req.Protocol+": "+rejection.Error())
		return
	}
	s.requests = append(s.requests, req)
}

// parse reads a request, and holds it to this protocol's rules and to those of all.
func (p protocol) parse(req *Request) error {
	if !utf8.Valid(req.Body) {
		return errors.New("the body is not valid UTF-8")
	}
	if err := p.read(req); err != nil {
		return err
	}
	return checkConversation(*req)
}

func (p protocol) refuse(w http.ResponseWriter, message string) {
	body, _ := p.fail("invalid_request_error", message)
	w.WriteHeader(http.StatusBadRequest)
	io.WriteString(w, body)
}

func (p protocol) stream(w http.ResponseWriter, req Request, turn Turn) {
	events, ending := p.write(req, withDefaults(turn, req))
	if turn.Error != "" {
		_, failure := p.fail(cmp.Or(turn.Code, "overloaded_error"), turn.Error)
		events = append(events, failure)
	} else if !turn.Cut && !turn.Hang {
		events = append(events, ending...)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	io.WriteString(w, strings.Join(events, ""))
}

const bytesPerToken = 4

// withDefaults fills in what a turn leaves to the server: the ids of its calls, and its usage.
func withDefaults(turn Turn, req Request) Turn {
	outputBytes := len(turn.Text) + len(turn.Thinking)
	turn.Calls = slices.Clone(turn.Calls)
	for i, call := range turn.Calls {
		if call.ID == "" {
			// The same request gets the same ids, so runs can be compared.
			turn.Calls[i].ID = fmt.Sprintf("call_%.6x_%d", sha256.Sum224(req.Body), i)
		}
		outputBytes += len(call.Arguments)
	}
	if turn.Usage == (event.Usage{}) {
		turn.Usage = event.Usage{Input: len(req.Body) / bytesPerToken, Output: outputBytes/bytesPerToken + 1}
	}
	return turn
}
