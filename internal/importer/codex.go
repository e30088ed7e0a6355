package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// readTOML returns a file's values as JSON, so that what Codex shares with Claude Code is read by the same code.
// Its errors quote nothing from the file.
func (s *survey) readTOML(from source) (object, error) {
	text, err := s.text(from)
	if err != nil {
		return nil, err
	}
	var values map[string]any
	err = toml.Unmarshal([]byte(text), &values)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		row, _ := wrong.Position()
		lines := strings.Split(text, "\n")
		if row <= len(lines) && strings.ContainsAny(lines[row-1], "“”‘’") {
			return nil, fmt.Errorf("line %d has a curly quote; TOML needs a straight one", row)
		}
		return nil, fmt.Errorf("line %d is not TOML, or repeats a key", row)
	}
	if err != nil {
		return nil, errors.New("it is not TOML, or repeats a key")
	}
	file := object{}
	for key, v := range values {
		file[key], _ = json.Marshal(v) // only an infinite number fails, which no setting here is
	}
	return file, nil
}

// codexChoice is the keys that choose a model, at the top of Codex's config or in a profile.
type codexChoice struct {
	Model    string `json:"model"`
	Provider string `json:"model_provider"`
}

func (s *survey) readCodexConfig(from source) error {
	file, err := s.readTOML(from)
	if err != nil {
		return err
	}
	s.addCodexLimits(from, file)
	var taken []string
	take := func(key string, into any) {
		taken = append(taken, key)
		s.decode(from, "`"+key+"`", file[key], into)
	}

	var servers, hooks, providers object
	take("mcp_servers", &servers)
	s.addServers(from, servers, s.codexServer)
	take("hooks", &hooks)
	delete(hooks, "state") // which of them the user has approved there
	s.addHooks(from, hooks)

	var sandbox struct {
		Roots   []string `json:"writable_roots"`
		Network bool     `json:"network_access"`
	}
	take("sandbox_workspace_write", &sandbox)
	for _, dir := range sandbox.Roots {
		s.addDir(from, "the folder "+dir, dir, true)
	}
	if sandbox.Network {
		s.omit(from, "`network_access`", "exarch reaches your registries, and asks about each other host")
	}

	var choice codexChoice
	var profile string
	var profiles map[string]codexChoice
	take("model", &choice.Model)
	take("model_provider", &choice.Provider)
	take("profile", &profile)
	take("profiles", &profiles)
	take("model_providers", &providers)
	choice.Model = cmp.Or(profiles[profile].Model, choice.Model)
	choice.Provider = cmp.Or(profiles[profile].Provider, choice.Provider, "openai")
	s.addCodexModels(from, choice, providers, file["openai_base_url"] != nil)

	reasons := map[string]string{
		"notify":                 "it takes its message as an argument; write a Notification hook that calls it",
		"model_reasoning_effort": "that is chosen for each run, with --effort",
		"profiles":               "only the one in use is read; choose another model with --model",
		"openai_base_url":        "export it as OPENAI_BASE_URL",
	}
	for _, key := range sortedKeys(reasons) {
		if file[key] != nil {
			s.omit(from, "`"+key+"`", reasons[key])
		}
	}
	s.omitOtherCodexKeys(from, file, append(taken, sortedKeys(reasons)...))
	return nil
}

func (s *survey) readCodexHooks(from source) error {
	var file struct{ Hooks object }
	if err := s.readJSON(from, &file); err != nil {
		return err
	}
	s.addHooks(from, file.Hooks)
	return nil
}
