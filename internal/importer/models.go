package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/provider/catalog"
)

// A provider is an endpoint that another agent uses.
type provider struct {
	name, address, protocol string
	keyVar                  string // empty if it needs no key
	notes                   []string
}

func (s *survey) addClaudeModel(from source, model string, env map[string]scalar) {
	model = cmp.Or(string(env["ANTHROPIC_MODEL"]), model)
	model = strings.TrimSuffix(model, "[1m]")
	if model == "default" {
		model = ""
	}
	id := cmp.Or(string(env["ANTHROPIC_DEFAULT_"+strings.ToUpper(model)+"_MODEL"]), claudeModelID(model))
	address := string(env["ANTHROPIC_BASE_URL"])
	switch {
	case model == "" && address == "":
	case env["CLAUDE_CODE_USE_BEDROCK"] != "" || env["CLAUDE_CODE_USE_VERTEX"] != "":
		s.omit(from, "the model "+model, "exarch does not speak to Bedrock or Vertex")
	case address == "":
		s.addModel(from, provider{name: "anthropic"}, id)
	default:
		p := provider{name: "claude-gateway", address: address, protocol: "anthropic", keyVar: "ANTHROPIC_AUTH_TOKEN"}
		if env["ANTHROPIC_API_KEY"] != "" || (env[p.keyVar] == "" && s.Getenv(p.keyVar) == "") {
			p.keyVar = "ANTHROPIC_API_KEY"
		}
		if s.addProvider(from, &p) {
			s.addModel(from, p, id)
		}
	}
}

// claudeModelID turns an alias such as "opus" into the newest model of that family.
func claudeModelID(model string) string {
	family := "claude-" + strings.TrimSuffix(model, "plan") + "-"
	id := ""
	for _, entry := range catalog.Models("anthropic") {
		version, isOfFamily := strings.CutPrefix(entry.ID, family)
		const longestVersion = len("10-10") // a longer one has a date
		if isOfFamily && len(version) <= longestVersion {
			id = max(id, entry.ID)
		}
	}
	return cmp.Or(id, model)
}

// addCodexModels reads the providers and the choice of model. isMoved says that OpenAI's address is not the usual one.
func (s *survey) addCodexModels(from source, choice codexChoice, providers object, isMoved bool) {
	chosen := provider{name: choice.Provider}
	if chosen.name == "openai" && !s.IsReady("openai") && s.IsReady("chatgpt") {
		chosen.name = "chatgpt"
	}
	for _, name := range sortedKeys(providers) {
		var written struct {
			Address    string `json:"base_url"`
			KeyVar     string `json:"env_key"`
			Wire       string `json:"wire_api"`
			Token      string `json:"experimental_bearer_token"`
			UsesSignIn bool   `json:"requires_openai_auth"`
			Auth       object `json:"auth"`
			Query      object `json:"query_params"`
			Headers    object `json:"http_headers"`
			EnvHeaders object `json:"env_http_headers"`
		}
		what := "the provider " + name
		isCarried := s.decode(from, what, providers[name], &written)
		p := provider{name: name, address: written.Address, protocol: "responses", keyVar: written.KeyVar}
		if written.Wire == "chat" {
			p.protocol = "completions"
		}
		if p.keyVar == "" && (written.Token != "" || written.UsesSignIn || written.Auth != nil) {
			p.keyVar = strings.ToUpper(strings.ReplaceAll(serverName(name), "-", "_")) + "_API_KEY"
		}
		if len(written.Headers)+len(written.EnvHeaders) > 0 {
			p.notes = append(p.notes, "its extra headers are not sent")
		}
		if len(written.Query) > 0 {
			s.omit(from, what, "exarch adds no query parameters to a provider's address")
			isCarried = false
		}
		isCarried = isCarried && s.addProvider(from, &p)
		if name == choice.Provider && !isCarried {
			return
		}
		if name == choice.Provider {
			chosen = p
		}
	}
	if chosen.address == "" && !isPreset(chosen.name) {
		s.omit(from, "the model "+choice.Model, fmt.Sprintf("its provider %q is not declared there", chosen.name))
	} else if !isMoved || chosen.address != "" {
		s.addModel(from, chosen, choice.Model)
	}
}

// addProvider reports whether the user has the provider, or is offered it. It gives it a name that is free.
func (s *survey) addProvider(from source, p *provider) bool {
	what := "the provider " + p.name
	address, err := url.Parse(p.address)
	switch {
	case from.isRepository:
		s.omit(from, what, "a repository cannot choose where your code and your key are sent")
		return false
	case err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http"):
		s.omit(from, what, "it has no address that starts with http:// or https://")
		return false
	case address.User != nil || address.RawQuery != "" || (p.keyVar != "" && !isVariableName(p.keyVar)):
		s.omit(from, what, "it seems to have a key written into it; declare it by hand")
		return false
	}

	p.name = serverName(p.name)
	if config.IsSetting(p.name) || isPreset(p.name) {
		p.name = "codex-" + p.name
	}
	if present, has := s.Config.Models.Providers[p.name]; has {
		s.Present++
		p.keyVar = present.KeyVar
		return true
	}
	if s.isClaimed(from, "provider "+p.name) {
		return true
	}
	if p.keyVar != "" && s.Getenv(p.keyVar) == "" {
		advice := fmt.Sprintf("no key is copied: export %s, or run 'exarch login %s'", p.keyVar, p.name)
		p.notes = append(p.notes, advice)
	}
	s.offer(from, Item{Title: "the provider " + p.name, Notes: p.notes, Additions: p.additions()})
	return true
}

func isPreset(name string) bool {
	return slices.ContainsFunc(catalog.Presets(), func(preset catalog.Preset) bool { return preset.Name == name })
}

// additions are none for a provider that is built in.
func (p provider) additions() []config.Addition {
	if p.address == "" {
		return nil
	}
	var entry record
	entry.addText("endpoint", p.address)
	entry.addText("protocol", p.protocol)
	entry.addText("key", p.keyVar)
	if p.keyVar == "" {
		entry.add("key", "`none")
	}
	return []config.Addition{{Key: p.name, Source: entry.String()}}
}

// addModel offers a model only if it would work, since the config's choice overrules any provider that does.
func (s *survey) addModel(from source, p provider, id string) {
	if id == "" {
		return
	}
	name := p.name + "/" + id
	what := "the model " + name
	hasKey := p.address != "" && (p.keyVar == "" || s.Getenv(p.keyVar) != "")
	switch {
	case from.isRepository:
		s.omit(from, what, "a repository names its model in .exarch/config.ral")
	case s.ChosenModel == name:
		s.Present++
	case s.ChosenModel != "":
		s.omit(from, what, "you have chosen "+s.ChosenModel+" for exarch")
	case !hasKey && !s.IsReady(p.name):
		s.omit(from, what, fmt.Sprintf("exarch takes no other product's sign-in; "+
			"run 'exarch login %s' or export a key, and import again", p.name))
	case s.isClaimed(from, "model"):
		s.omit(from, what, "another is taken from "+s.claimed["model"])
	default:
		// The model is of no use without its provider, so it brings that along.
		additions := append(p.additions(), config.Addition{Key: "model", Source: quote(name)})
		s.offer(from, Item{Title: what, Additions: additions})
	}
}
