// Package catalog knows providers and their models, as data.
package catalog

import "github.com/exarch-go/exarch/internal/provider/chat"

// The protocols, by the names that config uses.
const (
	Completions = "completions"
	Responses   = "responses"
	Anthropic   = "anthropic"
	Gemini      = "gemini"
	Ollama      = "ollama"
)

// A Preset says how to reach one provider.
type Preset struct {
	Name     string
	URL      string
	URLVar   string // a variable that replaces URL
	KeyVar   string // "" if no key is needed
	Protocol string // of the models for which the catalogue names no other
	// Main is the model used when none is named, and Cheap one that suits the worker role.
	Main, Cheap string

	Chat          chat.Protocol // how its Chat Completions differ from the usual
	SessionHeader string        // a header that keeps a conversation on one cache
	ShortIDs      bool          // it takes only call ids like its own
	// Plan marks a subscription, which is reached by signing in.
	Plan bool
	// Like names the provider whose models this one serves, if the catalogue has none of its own.
	Like string
}

// Presets lists the known providers, in the order in which their keys are looked for.
func Presets() []Preset {
	return []Preset{
		{
			Name:     "anthropic",
			URL:      "https://api.anthropic.com/v1",
			URLVar:   "ANTHROPIC_BASE_URL",
			KeyVar:   "ANTHROPIC_API_KEY",
			Protocol: Anthropic,
			Main:     "claude-opus-5-5",
			Cheap:    "claude-haiku-5-5",
		},
		{
			Name:     "openai",
			URL:      "https://api.openai.com/v1",
			URLVar:   "OPENAI_BASE_URL",
			KeyVar:   "OPENAI_API_KEY",
			Protocol: Responses,
			Main:     "gpt-6.2-astra",
			Cheap:    "gpt-6-luna",
			Chat:     chat.Protocol{CapField: "max_completion_tokens"},
		},
		{
			Name:     "chatgpt",
			URL:      "https://api.openai.com/v1",
			Protocol: Responses,
			Plan:     true,
			Like:     "openai",
		},
		{
			Name:          "openrouter",
			URL:           "https://openrouter.ai/api/v1",
			KeyVar:        "OPENROUTER_API_KEY",
			Protocol:      Completions,
			Main:          "anthropic/claude-opus-5.5",
			Cheap:         "anthropic/claude-haiku-5.5",
			Chat:          chat.Protocol{Thinking: chat.ByObject, Broker: true},
			SessionHeader: "X-Session-Id",
		},
		{
			Name:     "gemini",
			URL:      "https://generativelanguage.googleapis.com/v1beta",
			KeyVar:   "GEMINI_API_KEY",
			Protocol: Gemini,
			Main:     "gemini-4-carbon",
			Cheap:    "gemini-3.8-flash",
		},
		{
			Name:     "deepseek",
			URL:      "https://api.deepseek.com/v1",
			KeyVar:   "DEEPSEEK_API_KEY",
			Protocol: Completions,
			Main:     "deepseek-v4-pro",
			Cheap:    "deepseek-flash",
			Chat:     chat.Protocol{Thinking: chat.BySwitch},
		},
		{
			Name:     "xai",
			URL:      "https://api.x.ai/v1",
			KeyVar:   "XAI_API_KEY",
			Protocol: Responses,
			Main:     "grok-4.7",
			Cheap:    "grok-4.3",
		},
		{
			Name:     "qwen",
			URL:      "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
			KeyVar:   "DASHSCOPE_API_KEY",
			Protocol: Completions,
			Main:     "qwen3.8-max",
			Cheap:    "qwen3.8-flash",
			Chat:     chat.Protocol{Thinking: chat.ByBudget},
		},
		{
			Name:          "opencode-zen",
			URL:           "https://opencode.ai/zen/v1",
			KeyVar:        "OPENCODE_API_KEY",
			Protocol:      Completions,
			Main:          "claude-opus-5-5",
			Cheap:         "deepseek-v4.1-flash",
			SessionHeader: "X-Opencode-Session",
		},
		{
			Name:          "opencode-go",
			URL:           "https://opencode.ai/zen/go/v1",
			KeyVar:        "OPENCODE_API_KEY",
			Protocol:      Completions,
			Main:          "kimi-k3",
			Cheap:         "deepseek-v4.1-flash",
			SessionHeader: "X-Opencode-Session",
		},
		{
			Name:     "groq",
			URL:      "https://api.groq.com/openai/v1",
			KeyVar:   "GROQ_API_KEY",
			Protocol: Completions,
			Main:     "openai/gpt-oss-120b",
			Cheap:    "openai/gpt-oss-20b",
			Chat:     chat.Protocol{CapField: "max_completion_tokens"},
		},
		{
			Name:     "mistral",
			URL:      "https://api.mistral.ai/v1",
			KeyVar:   "MISTRAL_API_KEY",
			Protocol: Completions,
			Main:     "mistral-large-latest",
			Cheap:    "mistral-small-latest",
			Chat:     chat.Protocol{Strict: true},
			ShortIDs: true,
		},
		{
			Name:     "together",
			URL:      "https://api.together.xyz/v1",
			KeyVar:   "TOGETHER_API_KEY",
			Protocol: Completions,
			Main:     "moonshotai/Kimi-K3",
			Cheap:    "deepseek-ai/DeepSeek-V4.1-Flash",
		},
		{
			Name:     "ollama",
			URL:      "http://localhost:11434",
			URLVar:   "OLLAMA_HOST",
			Protocol: Ollama,
		},
	}
}
