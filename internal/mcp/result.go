package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"mime"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// decodeResult turns a tool's result into a value: data if the tool declares a schema for it, and otherwise text.
func decodeResult(c *ral.Call, name string, tool *sdk.Tool, result *sdk.CallToolResult) (value.Value, error) {
	text, err := textOf(c, result.Content)
	if err != nil {
		return nil, err
	}
	if result.IsError {
		return nil, fmt.Errorf("%s: %s", name, cmp.Or(text, "the tool failed"))
	}

	hasData := result.StructuredContent != nil
	if tool.OutputSchema == nil {
		if text != "" || !hasData {
			return value.String(text), nil
		}
		encoded, err := json.Marshal(result.StructuredContent)
		return value.String(encoded), err
	}
	if !hasData {
		return nil, fmt.Errorf("%s promises data, but gave only text: %s", name, diag.Clip(text, longestQuote))
	}
	return decodeData(c, name, result.StructuredContent, text)
}

// decodeData converts structured content. The text usually repeats it, with every digit of its numbers.
func decodeData(c *ral.Call, name string, data any, text string) (value.Value, error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if hasRoundedNumber(data) {
		if exact, err := ral.DecodeJSON(text); err == nil {
			return exact, nil
		}
		c.Note(name + " gave a number too large to keep every digit; its last digits may be wrong")
	}
	return ral.DecodeJSON(string(encoded))
}

// hasRoundedNumber finds what the SDK may have lost by reading every number as a float, such as the end of an id.
func hasRoundedNumber(v any) bool {
	switch v := v.(type) {
	case float64:
		const firstInexact = 1 << 53
		return math.Abs(v) >= firstInexact
	case []any:
		return slices.ContainsFunc(v, hasRoundedNumber)
	case map[string]any:
		return hasRoundedNumber(slices.Collect(maps.Values(v)))
	}
	return false
}

// textOf joins a result's parts. Images and other bytes are saved to files, which the text names.
func textOf(c *ral.Call, contents []sdk.Content) (string, error) {
	var parts []string
	for _, content := range contents {
		text, err := partText(c, content)
		if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n"), nil
}

func partText(c *ral.Call, content sdk.Content) (string, error) {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text, nil
	case *sdk.ImageContent:
		return save(c, content.MIMEType, content.Data)
	case *sdk.AudioContent:
		return save(c, content.MIMEType, content.Data)
	case *sdk.ResourceLink:
		return fmt.Sprintf("[resource %s: %s]", content.URI, content.Name), nil
	case *sdk.EmbeddedResource:
		resource := content.Resource
		if resource == nil {
			return "", nil
		}
		if resource.Blob != nil {
			return save(c, resource.MIMEType, resource.Blob)
		}
		return resource.Text, nil
	}
	return "", nil
}

// save writes bytes to the session's temporary folder, and returns the text that stands for them.
func save(c *ral.Call, mediaType string, data []byte) (string, error) {
	extension := ".bin"
	if known, _ := mime.ExtensionsByType(mediaType); known != nil {
		extension = known[len(known)-1]
	}
	path := filepath.Join(c.World().TempDir(), fmt.Sprintf("mcp-%.6x%s", sha256.Sum256(data), extension))
	draft, err := c.World().Create(c.Context(), path, world.Replace)
	if err != nil {
		return "", err
	}
	if _, err := draft.File().Write(data); err != nil {
		draft.Abort()
		return "", err
	}
	return fmt.Sprintf("[%s, %d bytes, saved as %s]", mediaType, len(data), path), draft.Commit(c.Context())
}
