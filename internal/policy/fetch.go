package policy

import (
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
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Host == "" {
		return "", fmt.Errorf("%q is not a URL that starts with http:// or https://", address)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "exarch")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := (&http.Client{Transport: w.Transport(ctx)}).Do(request)
	if denial, ok := errors.AsType[*world.Denial](err); ok {
		return "", denial
	} else if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := readPage(response)
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s answered %s: %.300s", response.Request.URL.Redacted(), response.Status, strings.Join(strings.Fields(text), " "))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", response.Request.URL.Redacted(), err)
	}
	return text, nil
}

func readPage(response *http.Response) (string, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return "", err
	}
	if len(body) > maxPage {
		return "", errors.New("it is larger than 10 MiB; save it to a file with curl")
	}
	declared := response.Header.Get("Content-Type")
	sniffed := http.DetectContentType(body)
	if declared == "" {
		declared = sniffed
	}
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
	markdown := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
	return markdown.ConvertString(text, converter.WithDomain(response.Request.URL.String()), converter.WithContext(response.Request.Context()))
}
