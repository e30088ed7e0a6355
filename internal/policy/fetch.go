package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html/charset"

	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

const maxPage = 10 << 20

// FetchFunction offers [Fetch] in ral.
func FetchFunction() ral.Function {
	return ral.Function{
		Name: "fetch",
		Type: "String -> String",
		Doc:  "fetch URL: a web page as markdown, or any other text as it is.",
		Run: func(c *ral.Call, args []value.Value) (value.Value, error) {
			text, err := Fetch(c.Context(), c.World(), value.Text(args[0]))
			return value.String(text), err
		},
	}
}

// Fetch gets a page under a world's grant, which decides on every redirect too.
func Fetch(ctx context.Context, w world.World, address string) (string, error) {
	target, err := url.Parse(strings.TrimSpace(address))
	if err != nil || (target.Scheme != "http" && target.Scheme != "https") || target.Host == "" {
		return "", fmt.Errorf("%q is not a URL that starts with http:// or https://", address)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "exarch")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")

	client := &http.Client{Transport: ruledTransport{world: w, next: w.Transport(ctx)}}
	response, err := client.Do(request)
	if denial, ok := errors.AsType[*world.Denial](err); ok {
		return "", denial
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	text, err := readPage(response)
	source := response.Request.URL.Redacted()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		oneLine := strings.Join(strings.Fields(text), " ")
		return "", fmt.Errorf("%s answered %s: %.300s", source, response.Status, oneLine)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", source, err)
	}
	return text, nil
}

// A ruledTransport puts each request's host to the rules that are about fetching alone.
type ruledTransport struct {
	world world.World
	next  http.RoundTripper
}

func (t ruledTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.world.Use(request.Context(), rules.Fetching(request.URL.Hostname())); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}

// readPage returns a response's body as UTF-8 text, and HTML as markdown.
func readPage(response *http.Response) (string, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return "", err
	}
	if len(body) > maxPage {
		return "", errors.New("it is larger than 10 MiB; save it to a file with curl")
	}

	sniffed := http.DetectContentType(body)
	declared := cmp.Or(response.Header.Get("Content-Type"), sniffed)
	kind, parameters, _ := mime.ParseMediaType(declared)
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(kind, "text/") {
		return "", fmt.Errorf("it is %s, not text; save it to a file with curl", kind)
	}
	// The guess looks only at the start of a page, and takes plain ASCII there for Latin-1.
	if parameters["charset"] != "" || !utf8.Valid(body) {
		encoding, _, _ := charset.DetermineEncoding(body, declared)
		body, err = encoding.NewDecoder().Bytes(body)
		if err != nil {
			return "", err
		}
	}
	text := strings.TrimPrefix(string(body), "\ufeff")
	if kind != "text/html" && kind != "application/xhtml+xml" {
		return text, nil
	}
	return toMarkdown(text, response.Request)
}

// toMarkdown converts a page, and makes its links absolute.
func toMarkdown(html string, request *http.Request) (string, error) {
	plugins := converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin())
	markdown := converter.NewConverter(plugins)
	domain := converter.WithDomain(request.URL.String())
	return markdown.ConvertString(html, domain, converter.WithContext(request.Context()))
}
