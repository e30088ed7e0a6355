package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/event"
)

// An Offer is one tool, for other agents to call.
type Offer struct {
	Version string
	Tool    event.Tool
	Call    func(ctx context.Context, arguments string) (*event.Result, error)
}

// server makes a server of the tool. Its calls also end with ctx, so that none keeps the program from stopping.
func (o Offer) server(ctx context.Context) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "exarch", Version: o.Version}, nil)
	tool := &sdk.Tool{Name: o.Tool.Name, Description: o.Tool.Description, InputSchema: o.Tool.Schema}
	server.AddTool(tool, func(call context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		call, cancel := context.WithCancel(call)
		defer cancel()
		stopWatching := context.AfterFunc(ctx, cancel)
		defer stopWatching()

		result, err := o.Call(call, string(request.Params.Arguments))
		if err != nil {
			result = &event.Result{Text: err.Error(), Status: 1}
		}
		answer := &sdk.CallToolResult{
			IsError: result.Status != 0,
			Content: []sdk.Content{&sdk.TextContent{Text: result.Text}},
		}
		for _, image := range result.Images {
			answer.Content = append(answer.Content, &sdk.ImageContent{MIMEType: image.MediaType, Data: image.Data})
		}
		return answer, nil
	})
	return server
}

// ServeStdio answers until its input ends.
func (o Offer) ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	err := o.server(ctx).Run(ctx, &sdk.IOTransport{Reader: in, Writer: out, MaxLineLength: maxMessage})
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return err
}

// ServeHTTP answers until ctx ends. Any program on the machine can reach a
// port, so the address that it announces has a path that cannot be guessed.
func (o Offer) ServeHTTP(ctx context.Context, listener net.Listener, announce func(address string)) error {
	server := o.server(ctx)
	handler := sdk.NewStreamableHTTPHandler(
		func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{SessionTimeout: 24 * time.Hour, MaxRequestBodyBytes: maxMessage},
	)
	path := "/" + rand.Text() + "/mcp"
	routes := http.NewServeMux()
	routes.Handle(path, http.NewCrossOriginProtection().Handler(handler))

	web := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	stopWatching := context.AfterFunc(ctx, func() { web.Close() })
	defer stopWatching()
	announce("http://" + listener.Addr().String() + path)
	if err := web.Serve(listener); err != http.ErrServerClosed {
		return err
	}
	return nil
}
