package push

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/lazy"
)

const (
	maxAdvertised = 2_000_000
	maxUpdates    = 100_000
	maxOptions    = 100
	maxLine       = 4096
)

// Tips gives the object that each of a remote's refs names.
type Tips map[string]string

// ReadTips reads a server's advertisement. It reads nothing beyond it.
func ReadTips(r io.Reader) (Tips, error) {
	tips := Tips{}
	isPreamble := false
	add := func(line string) error {
		line, _, _ = strings.Cut(line, "\x00")
		id, ref, _ := strings.Cut(line, " ")
		isPreamble = strings.HasPrefix(line, "# service=")
		if isID(id) && strings.HasPrefix(ref, "refs/") {
			tips[ref] = id
		}
		return nil
	}
	err := readList(r, maxAdvertised, add)
	if err == nil && isPreamble { // over HTTP, that is a list of its own
		err = readList(r, maxAdvertised, add)
	}
	return tips, err
}

// An Update moves one ref. An id of zeros stands for the ref's absence.
type Update struct{ Old, New, Ref string }

// IsCreation reports whether the ref is new.
func (u Update) IsCreation() bool { return isZero(u.Old) }

// IsDeletion reports whether the ref is to go.
func (u Update) IsDeletion() bool { return isZero(u.New) }

// A Request is all that a client sends before its pack.
type Request struct {
	Updates []Update
	// Options are for the server's hooks, as from `git push -o`.
	Options []string

	shallow      []string
	capabilities []string
}

// knownCapability matches those that change nothing about which refs move. Any other is dropped.
var knownCapability = lazy.Regexp(`^(report-status|report-status-v2|side-band-64k|quiet|atomic|push-options|` +
	`object-format=sha(1|256)|agent=[\w./()+-]{1,100})$`)

// ReadRequest reads a request, and nothing beyond it. It refuses whatever a server could read in another way.
func ReadRequest(r io.Reader) (*Request, error) {
	request := &Request{}
	if err := readList(r, maxUpdates, request.addLine); err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, update := range request.Updates {
		if named[update.Ref] {
			return nil, fmt.Errorf("%s is named twice", update.Ref)
		}
		named[update.Ref] = true
	}
	if !request.asksFor("push-options") {
		return request, nil
	}
	err := readList(r, maxOptions, func(option string) error {
		if !isPrintable(option) || len(option) > maxLine {
			return errors.New("a push option is not one line of text")
		}
		request.Options = append(request.Options, option)
		return nil
	})
	return request, err
}

func (r *Request) addLine(line string) error {
	line, capabilities, hasCapabilities := strings.Cut(line, "\x00")
	fields := strings.Split(line, " ")
	isFirst := len(r.Updates) == 0
	switch {
	case line == "push-cert":
		return errors.New("a signed push cannot be made from the sandbox; push without --signed")
	case len(fields) == 2 && fields[0] == "shallow" && isID(fields[1]) && isFirst && !hasCapabilities:
		r.shallow = append(r.shallow, fields[1])
		return nil
	case len(fields) != 3 || (hasCapabilities && !isFirst):
		return errMalformed
	}

	update := Update{Old: fields[0], New: fields[1], Ref: fields[2]}
	if !isID(update.Old) || !isID(update.New) || len(update.Old) != len(update.New) {
		return errMalformed
	}
	if !IsRef(update.Ref) {
		return fmt.Errorf("%.100q is not the name of a ref", update.Ref)
	}
	r.Updates = append(r.Updates, update)
	for capability := range strings.SplitSeq(capabilities, " ") {
		if knownCapability().MatchString(capability) && len(r.capabilities) < maxOptions {
			r.capabilities = append(r.capabilities, capability)
		}
	}
	return nil
}

func (r *Request) asksFor(capability string) bool { return slices.Contains(r.capabilities, capability) }

// HasPack reports whether a pack follows the request.
func (r *Request) HasPack() bool {
	return slices.ContainsFunc(r.Updates, func(u Update) bool { return !u.IsDeletion() })
}

// Encode writes the request anew, so that the server gets exactly what was judged.
func (r *Request) Encode() string {
	var out strings.Builder
	for _, id := range r.shallow {
		out.WriteString(packet("shallow " + id + "\n"))
	}
	for i, update := range r.Updates {
		line := update.Old + " " + update.New + " " + update.Ref
		if i == 0 {
			line += "\x00 " + strings.Join(r.capabilities, " ")
		}
		out.WriteString(packet(line))
	}
	out.WriteString(Flush)
	if r.asksFor("push-options") {
		for _, option := range r.Options {
			out.WriteString(packet(option))
		}
		out.WriteString(Flush)
	}
	return out.String()
}

// Rejection returns a server's answer that no ref has moved, which git shows beside each.
func (r *Request) Rejection(reason string) string {
	lines := []string{packet("unpack ok\n")}
	for _, update := range r.Updates {
		lines = append(lines, packet(fmt.Sprintf("ng %s %.500s\n", update.Ref, oneLine(reason))))
	}
	lines = append(lines, Flush)
	if !r.asksFor("side-band-64k") {
		return strings.Join(lines, "")
	}
	const dataBand = "\x01"
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(packet(dataBand + line))
	}
	return out.String() + Flush
}

func isID(text string) bool {
	const sha1, sha256 = 40, 64
	return (len(text) == sha1 || len(text) == sha256) && strings.Trim(text, "0123456789abcdef") == ""
}

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

// IsRef reports whether a name is a ref's in full. No other could fit a pattern and then mean something else.
func IsRef(name string) bool {
	hasBadText := strings.ContainsAny(name, ` ~^:?*[\`) || strings.Contains(name, "..") || strings.Contains(name, "@{")
	if hasBadText || !isPrintable(name) || !strings.HasPrefix(name, "refs/") || len(name) > maxLine {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return !strings.HasSuffix(name, ".")
}

func isPrintable(text string) bool { return utf8.ValidString(text) && oneLine(text) == text }

// oneLine puts a space for each character that is not shown.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
