package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/exarch-go/exarch/internal/provider"
)

const resumeHint = "The conversation is saved: go on later with --resume."

// explain turns the cause of a failed attempt into words for the user.
func (x *exchange) explain(cause error) *provider.Error {
	failure := &provider.Error{Provider: x.Info.Provider, Kind: provider.ErrUnavailable, Hint: resumeHint}

	fault, reported := errors.AsType[*Fault](cause)
	transport, unreached := errors.AsType[*url.Error](cause)
	tooLong, isTooLong := errors.AsType[*tooLongError](cause)
	switch {
	case isTooLong:
		failure.Kind = nil
		failure.Message = tooLong.Error()
		failure.Hint = "The model is probably repeating itself. Go on with --resume, " +
			"and cap its replies with --max-tokens or choose another with --model."
	case reported:
		failure.Kind = fault.classify()
		failure.Status = fault.Status
		failure.Code = x.displayable(fault.Code)
		failure.Message = fault.Message
		failure.Hint = x.hintFor(fault, failure.Kind)
	case unreached:
		failure.Message = fmt.Sprintf("cannot reach %s: %v", x.address(), transport.Err)
		failure.Hint = "Check the address, your network and any proxy, and that the server is running."
		if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
			failure.Kind = nil
			failure.Hint = "If the server has a private certificate authority, name its file in SSL_CERT_FILE."
		}
	case errors.Is(cause, errIdle):
		failure.Message = fmt.Sprintf("the server sent nothing for %s", x.idleLimit())
	case errors.Is(cause, ErrCut):
		failure.Message = cause.Error()
	default:
		failure.Message = fmt.Sprintf("%v: %v", ErrCut, cause)
	}
	failure.Message = x.displayable(failure.Message)
	return failure
}

// hintFor says what the user can do about a fault that the server reported, or returns "".
func (x *exchange) hintFor(fault *Fault, kind error) string {
	forbidden := kind == nil && fault.Status == http.StatusForbidden
	notFound := fault.Status == http.StatusNotFound
	switch {
	case kind == provider.ErrUnavailable:
		return resumeHint
	case kind == provider.ErrAuth, forbidden:
		return x.KeyHint
	case kind == provider.ErrQuota:
		return "Add credit or wait for the quota to renew, then go on with --resume; " +
			"or choose another provider with --provider."
	case notFound && fault.says("model"):
		return fmt.Sprintf("`exarch models %s` lists the models.", x.Info.Provider)
	case notFound, fault.Status == http.StatusMethodNotAllowed, isRedirect(fault.Status), fault.Code == codeNotAStream:
		return "Check that " + x.address() + " is the right address, and that it speaks this provider's protocol."
	}
	return ""
}

// address returns the endpoint without its password and query, which may be secret.
func (x *exchange) address() string {
	address := url.URL{Scheme: x.Endpoint.Scheme, Host: x.Endpoint.Host, Path: x.Endpoint.Path}
	return address.String()
}

const (
	// A key shorter than shortestKey is a placeholder, and would be found inside many words.
	shortestKey = 4
	// longestMessage is in characters.
	longestMessage = 600
)

// displayable makes a server's words one short line with no key and no control character.
func (x *exchange) displayable(text string) string {
	if x.Redactor != nil {
		text = x.Redactor.Redact(text)
	}
	if key := x.key.Reveal(); len(key) >= shortestKey {
		text = strings.ReplaceAll(text, key, "[secret]")
	}

	isInvisible := func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }
	words := strings.FieldsFunc(text, isInvisible)
	text = strings.Join(words, " ")
	if runes := []rune(text); len(runes) > longestMessage {
		return string(runes[:longestMessage]) + "…"
	}
	return text
}
