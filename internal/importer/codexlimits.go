package importer

// This file names the settings of Codex's that hold it back or instruct it. exarch's config has no place for them.

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

// A Limit is such a setting, as one file has it.
type Limit struct {
	Omission
	// Base or Ask, if one is set, is the value of the flag of that name that does the setting's work.
	Base, Ask string
}

// A codexLimit is one row of the table of them.
type codexLimit struct {
	key string // with dots between tables
	// limits reports whether a value holds back or instructs. If it is nil, any that is not empty does.
	limits    func(value any) bool
	instead   string
	base, ask string
}

func codexLimits() []codexLimit {
	const (
		readOnly  = "run exarch with --base read-only"
		restrict  = "write it as a grant, and run exarch with --restrict FILE"
		variables = "exarch withholds only what looks like a credential; start it without the rest, as by env -u NAME"
		instruct  = "put the text in AGENTS.md, or give it with --system FILE"
		summaries = "exarch writes its own summaries; say in AGENTS.md what must not be forgotten"
	)
	is := func(wanted ...any) func(any) bool {
		return func(value any) bool { return slices.Contains(wanted, value) }
	}
	// A value that is misspelt may have been meant as a limit.
	isNot := func(wide ...string) func(any) bool {
		return func(value any) bool {
			name, isText := value.(string)
			return isText && !slices.Contains(wide, name)
		}
	}
	isOwnProfile := func(value any) bool {
		name, _ := value.(string)
		return name != "" && !strings.HasPrefix(name, ":")
	}
	return []codexLimit{
		{key: "sandbox_mode", limits: isNot("workspace-write", "danger-full-access"),
			instead: readOnly, base: "read-only"},
		{key: "default_permissions", limits: is(":read-only"), instead: readOnly, base: "read-only"},
		{key: "default_permissions", limits: isOwnProfile, instead: restrict},
		{key: "approval_policy", limits: isNot("on-request", "on-failure", "never"),
			instead: "run exarch with --ask exec,writes", ask: "exec"},
		{key: "approval_policy.granular", instead: "exarch asks you; --headless refuses whatever needs a yes"},
		{key: "sandbox_workspace_write.network_access", limits: is(false), ask: "net",
			instead: "exarch reaches your registries unasked; run it with --ask net"},
		{key: "features.network_proxy.domains", instead: restrict},
		{key: "features.shell_tool", limits: is(false), instead: "run exarch with --ask exec", ask: "exec"},
		{key: "shell_environment_policy.inherit", limits: isNot("all"), instead: variables},
		{key: "shell_environment_policy.exclude", instead: variables},
		{key: "shell_environment_policy.include_only", instead: variables},
		{key: "shell_environment_policy.filters", instead: variables},
		{key: "history.persistence", limits: isNot("save-all"), instead: "exarch keeps a record of every session"},
		{key: "skills.config", limits: turnsOneOff, instead: "exarch loads every skill; move those that are off away"},
		{key: "instructions", instead: instruct},
		{key: "developer_instructions", instead: instruct},
		{key: "model_instructions_file", instead: instruct},
		{key: "experimental_instructions_file", instead: instruct},
		{key: "project_doc_fallback_filenames", instead: "write an AGENTS.md that imports the file, with @NAME"},
		{key: "compact_prompt", instead: summaries},
		{key: "experimental_compact_prompt_file", instead: summaries},
	}
}

func turnsOneOff(value any) bool {
	entries, _ := value.([]any)
	return slices.ContainsFunc(entries, func(entry any) bool { return valueAt(entry, "enabled") == false })
}

// valueAt returns what a key with dots leads to, or nil.
func valueAt(value any, key string) any {
	for name := range strings.SplitSeq(key, ".") {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	return value
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || (isList && len(list) == 0)
}

// addCodexLimits lists those in a file, or in the profile that it chooses. It quotes no value, which may be a secret.
func (s *survey) addCodexLimits(from source, file object) {
	top := map[string]any{}
	for key, raw := range file {
		var value any
		json.Unmarshal(raw, &value) // it was encoded here
		top[key] = value
	}
	chosen, _ := top["profile"].(string)
	profiles, _ := top["profiles"].(map[string]any)

	for _, row := range codexLimits() {
		value := valueAt(profiles[chosen], row.key)
		if value == nil {
			value = valueAt(top, row.key)
		}
		if isEmpty(value) || (row.limits != nil && !row.limits(value)) {
			continue
		}
		left := Omission{What: "`" + row.key + "`", From: s.short(from.path), Why: row.instead}
		s.omit(from, left.What, left.Why)
		s.limits = append(s.limits, Limit{Omission: left, Base: row.base, Ask: row.ask})
	}
	if valueAt(top, "shell_environment_policy.set") != nil {
		s.omit(from, "`shell_environment_policy.set`", "export the variables before you start exarch")
	}
}

// omitOtherCodexKeys lists the keys that nothing here knows, so that a new kind of limit is not dropped in silence.
func (s *survey) omitOtherCodexKeys(from source, file object, known []string) {
	for _, row := range codexLimits() {
		known = append(known, row.key)
	}
	// These say nothing about what the agent may do, or have all their keys in the table.
	known = append(known, "tui", "notice", "shell_environment_policy")
	var others []string
	for _, key := range sortedKeys(file) {
		if !slices.Contains(known, key) {
			others = append(others, "`"+key+"`")
		}
	}
	if len(others) > 0 {
		s.omit(from, strings.Join(others, ", "), "exarch does not take these from Codex")
	}
}

// CodexLimits returns those in the user's config and, if the project is trusted, in its own.
// It needs only the places in the options. A file that cannot be read has none.
func CodexLimits(options Options) []Limit {
	s := &survey{Options: options}
	for _, file := range s.files() {
		if filepath.Ext(file.path) != ".toml" || (file.isRepository && !s.IsTrusted) || !state.Exists(file.path) {
			continue
		}
		if values, err := s.readTOML(file.source); err == nil {
			s.addCodexLimits(file.source, values)
		}
	}
	return s.limits
}
