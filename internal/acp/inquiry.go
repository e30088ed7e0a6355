package acp

import (
	"context"
	"fmt"
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
)

// inquire puts an MCP server's question to the user. Every editor can offer choices, but only some can take text.
func (t *thread) inquire(ctx context.Context, asked exarch.Inquiry) (answer string, ok bool) {
	heading := fmt.Sprintf("The MCP server '%s' asks", asked.Server)
	if len(asked.Choices) == 0 {
		return t.askForText(ctx, heading+": "+asked.Text)
	}
	q := question{
		title:   heading,
		kind:    sdk.ToolKindOther,
		content: []sdk.ToolCallContent{verbatim("", asked.Text)},
		refusal: "Decline",
	}
	for i, choice := range asked.Choices {
		q.options = append(q.options, onceOption(strconv.Itoa(i), choice))
	}
	i, err := strconv.Atoi(t.choose(ctx, q))
	if err != nil {
		return "", false
	}
	return asked.Choices[i], true
}

func (t *thread) askForText(ctx context.Context, text string) (answer string, ok bool) {
	const field = "answer"
	t.catchUp(ctx)
	if !t.hasForms.Load() {
		t.send(sdk.UpdateAgentMessageText(fenced("", text+"\nThis editor cannot take an answer, so it is declined.")))
		return "", false
	}
	properties := map[string]sdk.ElicitationPropertySchema{
		field: {String: &sdk.ElicitationPropertySchemaString{Type: "string"}},
	}
	response, err := t.conn.CreateElicitation(ctx, sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Mode:            "form",
		Message:         text,
		RequestedSchema: sdk.ElicitationSchema{Properties: properties},
		Session:         &sdk.ElicitationSessionScope{SessionId: t.id},
	}})
	if err != nil || response.Accept == nil {
		return "", false
	}
	if given := response.Accept.Content[field].String; given != nil {
		answer = string(*given)
	}
	return answer, true
}
