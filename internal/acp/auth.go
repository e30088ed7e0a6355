package acp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
)

// LoginFlag, added to the command that the editor runs, has it sign in on a terminal and do nothing else.
const LoginFlag = "login"

const (
	methodTerminal sdk.AuthMethodId = "terminal-login"
	methodStored   sdk.AuthMethodId = "stored-login"
)

// authMethods lists the ways to get a model. No key ever passes through the editor.
func authMethods(editor sdk.ClientCapabilities) (methods []sdk.AuthMethod) {
	if editor.Auth.Terminal {
		methods = append(methods, sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{
			Id:          methodTerminal,
			Type:        "terminal",
			Name:        "Sign in, or store a key",
			Description: new("Choose a provider in a terminal."),
			Args:        []string{"--" + LoginFlag},
		}})
	}
	return append(methods, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{
		Id:          methodStored,
		Name:        "Use what 'exarch login' has stored",
		Description: new("Run 'exarch login' in a terminal, and then choose this."),
	}})
}

// Authenticate succeeds if a session could now find its model.
func (s *server) Authenticate(ctx context.Context, request sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	if request.MethodId != methodStored && request.MethodId != methodTerminal {
		return sdk.AuthenticateResponse{}, invalid(fmt.Errorf("there is no way to sign in called %q", request.MethodId))
	}
	setup, err := exarch.Resolve(ctx, s.base)
	if err != nil {
		return sdk.AuthenticateResponse{}, failed(err)
	}
	providers, err := setup.Providers(ctx)
	if err != nil {
		return sdk.AuthenticateResponse{}, failed(err)
	}
	_, err = providers.FindModel(ctx, "")
	return sdk.AuthenticateResponse{}, withMessage(sdk.NewAuthRequired(nil), err)
}

// promptFailure has the editor offer its ways to sign in, if the session could not start for want of a model.
func promptFailure(err error) error {
	if _, lacksModel := errors.AsType[exarch.ModelError](err); lacksModel {
		return withMessage(sdk.NewAuthRequired(nil), err)
	}
	return failed(err)
}
