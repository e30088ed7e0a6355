package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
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

func decode(c *ral.Call, name string, tool *sdk.Tool, result *sdk.CallToolResult) (value.Value, error) {
	text, err := textOf(c, result.Content)
	switch {
	case err != nil:
		return nil, err
	case result.IsError:
		return nil, fmt.Errorf("%s: %s", name, cmp.Or(text, "the tool failed"))
	case result.StructuredContent == nil && tool.OutputSchema != nil:
		return nil, fmt.Errorf("%s promises data, but gave only text: %s", name, diag.Clip(text, 2000))
	case result.StructuredContent == nil || tool.OutputSchema == nil && text != "":
		return value.String(text), nil
	}
	encoded, err := json.Marshal(result.StructuredContent)
	if err != nil || tool.OutputSchema == nil {
		return value.String(encoded), err
	}
	if hasRoundedNumber(result.StructuredContent) {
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
		return v >= 1<<53 || v <= -1<<53
	case []any:
		return slices.ContainsFunc(v, hasRoundedNumber)
	case map[string]any:
		return hasRoundedNumber(slices.Collect(maps.Values(v)))
	}
	return false
}

// textOf joins a result's parts. Images and other bytes are saved to files, which the text names.
func textOf(c *ral.Call, contents []sdk.Content) (_ string, err error) {
	parts := make([]string, len(contents))
	for i := 0; i < len(contents) && err == nil; i++ {
		switch content := contents[i].(type) {
		case *sdk.TextContent:
			parts[i] = content.Text
		case *sdk.ImageContent:
			parts[i], err = save(c, content.MIMEType, content.Data)
		case *sdk.AudioContent:
			parts[i], err = save(c, content.MIMEType, content.Data)
		case *sdk.ResourceLink:
			parts[i] = fmt.Sprintf("[resource %s: %s]", content.URI, content.Name)
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				parts[i], err = save(c, resource.MIMEType, resource.Blob)
			} else if resource != nil {
				parts[i] = resource.Text
			}
		}
	}
	return strings.Join(parts, "\n"), err
}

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
