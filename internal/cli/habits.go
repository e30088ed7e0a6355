package cli

// This file answers what people type out of habit from Claude Code and Codex with what to type here.

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	headlessAdvice = "run a task headless with exarch --prompt 'TASK', or pipe it to exarch --headless"
	promptAdvice   = "--prompt, or -p, takes the task right after it, as in exarch -p 'TASK' --output-format json; " +
		"for a piped task, use --headless in its place"
)

// adviceForFlag says what to type for another agent's flag, or is "".
func adviceForFlag(flag string) string {
	switch flag {
	case "--print":
		return headlessAdvice
	case "-r":
		return "use --resume, or --resume ID"
	case "--last":
		return "use exarch --continue"
	case "--fork-session":
		return "use --resume --branch"
	case "-n", "--session-id":
		return "use --name NAME, which --resume takes"
	case "-m":
		return "use --model MODEL"
	case "-w":
		return "use --worktree"
	case "--json", "--verbose", "--include-partial-messages":
		return "for every event, use --output-format stream-json"
	case "--json-schema":
		return "put the schema in a file, and use --output-schema FILE"
	case "--permission-mode", "--ask-for-approval", "-a":
		return "use --plan to plan first, --ask writes,exec to be asked more, or --yes to be asked less"
	case "--allowedTools", "--allowed-tools":
		return "commands and edits in the project need no allowing; for more, use --allow-host, --add-dir or --extend"
	case "--disallowedTools", "--disallowed-tools", "--tools":
		return "use --base read-only or --restrict FILE, or a deny rule in .claude/settings.json"
	case "--append-system-prompt", "--append-system-prompt-file", "--system-prompt", "--system-prompt-file":
		return "use --system FILE, which adds a file's text to the system prompt"
	case "--full-auto":
		return "exarch works in its sandbox without asking already; --yes answers most questions about the rest"
	case "--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox", "--yolo":
		return "--yes answers most questions, and keeps the sandbox"
	case "-s":
		return "choose what the sandbox allows with --base, such as --base read-only"
	case "--max-budget-usd":
		return "use --max-cost USD"
	case "--mcp-config":
		return "servers go under `mcp` in your config; 'exarch import' copies those that you have"
	case "--oss":
		return "use --provider ollama, or --offline"
	case "-i", "--image":
		return "name the image's path in the task"
	case "-C", "--cd":
		return "start exarch in that directory"
	case "--skip-git-repo-check":
		return "leave it out, since exarch needs no repository"
	}
	return ""
}

// explainHabit adds advice to an error about the flags of a command that opens sessions.
func explainHabit(cmd *cobra.Command, err error) error {
	if cmd.Flags().Lookup("max-turns") == nil {
		return err
	}
	if lacking, ok := errors.AsType[*pflag.ValueRequiredError](err); ok && lacking.GetFlag().Name == "prompt" {
		return errors.New(promptAdvice)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	flag := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		flag = flag[1:]
	}
	if advice := adviceForFlag(flag); advice != "" {
		return fmt.Errorf("unknown flag: %s; %s", flag, advice)
	}
	return err
}

// checkNoHabit refuses what bare exarch would otherwise misread, or refuse for the wrong reason.
func (f *runFlags) checkNoHabit(cmd *cobra.Command, args []string) error {
	if isFlag(cmd, f.prompt) {
		return fmt.Errorf("%s was taken for the task; %s", f.prompt, promptAdvice)
	}
	switch f.options.Authority.Sandbox {
	case "read-only", "workspace-write", "danger-full-access":
		return errors.New("--sandbox chooses the kind of sandbox, and --base what it allows, " +
			"such as --base read-only; by default the project can be written")
	}
	if len(args) == 0 || f.options.Resume != "" {
		return nil
	}

	var advice string
	switch isShort := len(args) <= 2; {
	case args[0] == "exec":
		advice = headlessAdvice
	case args[0] == "resume" && isShort:
		advice = "did you mean --resume, or --resume ID?"
	case args[0] == "fork" && isShort:
		advice = "use --resume --branch"
	case args[0] == "mcp-server" && isShort:
		advice = "use exarch mcp serve"
	default:
		return nil
	}
	return fmt.Errorf("unknown command %q; %s", args[0], advice)
}

// isFlag reports whether a text is only a flag, of exarch's or of another agent's.
func isFlag(cmd *cobra.Command, text string) bool {
	flag, _, _ := strings.Cut(text, "=")
	if len(strings.Fields(text)) != 1 || !strings.HasPrefix(flag, "-") {
		return false
	}
	isOwnLetter := len(flag) == 2 && cmd.Flags().ShorthandLookup(flag[1:]) != nil
	return isOwnLetter || cmd.Flags().Lookup(strings.TrimPrefix(flag, "--")) != nil || adviceForFlag(flag) != ""
}

// mcpHabitCommand takes the other agents' subcommands of mcp, whatever flags they come with.
func mcpHabitCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "add",
		Aliases:            []string{"add-json", "remove", "list", "get"},
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := resolveHere(cmd.Context())
			if err != nil {
				return err
			}
			return usageError("there is no 'exarch mcp %s'. Servers are written in %s:\n%s\n"+
				"'exarch mcp' lists them, and 'exarch import' copies those of Claude Code and Codex.",
				cmd.CalledAs(), setup.Place().ConfigFile(), serverExample)
		},
	}
}
