package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/ral"
)

// addRules reads allow rules. Most spare a question that exarch does not ask.
func (s *survey) addRules(from source, rules []string) {
	needless := 0
	for _, text := range rules {
		what := "the rule " + text
		rule, err := claude.ParseRule(text)
		if err != nil {
			s.omit(from, "an allow rule", err.Error())
			continue
		}
		isNeeded := true
		switch rule.Kind() {
		case claude.Fetching:
			s.addHost(from, what, rule.Domain())
		case claude.Calling:
			s.addTool(from, what, rule)
		case claude.Running:
			isNeeded = s.addCommand(from, what, rule.Command())
		case claude.Reading, claude.Editing:
			isNeeded = s.addPath(from, what, rule)
		case claude.Searching:
			s.omit(from, what, "that is chosen for each run, with --search")
		default:
			isNeeded = false
		}
		if !isNeeded {
			needless++
		}
	}
	if needless > 0 {
		s.omit(from, phrase.Count(needless, "allow rule")+" for commands and files",
			"not needed, since exarch works in the project and its sandbox without asking")
	}
}

func (s *survey) addHost(from source, what, host string) {
	if strings.Trim(host, "*:") == "" {
		s.omit(from, what, "it would open every host to every program; exarch asks about each")
	} else if err := grant.CheckHost(host); err != nil {
		s.omit(from, what, err.Error())
	} else {
		s.offerListed(from, what, "hosts", s.Config.Hosts, host, "any program in the sandbox may then reach it")
	}
}

func (s *survey) addTool(from source, what string, rule claude.Rule) {
	server, tool := rule.MCP()
	name := serverName(server)
	if strings.Contains(server, "*") || (tool != "*" && strings.Contains(tool, "*")) {
		s.omit(from, what, "a server is allowed whole, or by the exact names of its tools")
		return
	}
	if from.isRepository && slices.Contains(s.OwnServers, name) {
		s.omit(from, what, "that server is your own, and a repository cannot spare its question")
		return
	}
	if tool != "*" {
		name += "/" + tool
	}
	s.offerListed(from, what, "mcp-allow", s.Config.AllowMCP, name)
}

// addCommand reports whether a rule is about a command that needs more than the sandbox gives.
func (s *survey) addCommand(from source, what, pattern string) bool {
	words := strings.Fields(strings.TrimSuffix(pattern, "*"))
	isPush := len(words) >= 2 && words[0] == "git" && words[1] == "push"
	lenders := []string{"gh", "glab", "docker", "docker-compose", "kubectl", "aws", "gcloud", "az", "ssh", "sudo"}
	if !isPush && (len(words) == 0 || !slices.Contains(lenders, words[0])) {
		return false
	}

	isPlain := !strings.ContainsAny(strings.Join(words, " "), `*'"$`)
	looks := []string{"view", "list", "diff", "checks", "status"}
	onlyLooks := isPlain && len(words) == 3 && slices.Contains(lenders[:2], words[0]) &&
		slices.Contains(looks, words[2]) && words[1] != "auth"
	switch {
	case from.isRepository:
		s.omit(from, what, "a repository cannot lend your credentials; exarch asks, or see `push` and `outside`")
	case onlyLooks:
		s.offerListed(from, what, "outside", s.Config.Outside, strings.Join(words, " "),
			"it will run outside the sandbox, with your credentials, unasked")
	case isPush && isPlain && len(words) == 4 && !strings.HasPrefix(words[2], "-") && grant.CheckPush(words[3]) == nil:
		s.offerListed(from, what, "push", s.Config.Push, words[3])
	case isPush:
		s.omit(from, what, "it names no one branch; list those that may be pushed under `push`")
	default:
		s.omit(from, what, "it would act with your credentials; exarch asks each time, or see `outside`")
	}
	return true
}

// addPath reports whether a rule is about files outside the project.
func (s *survey) addPath(from source, what string, rule claude.Rule) bool {
	path := rule.Specifier
	if strings.HasPrefix(path, "//") {
		path = path[1:]
	} else if !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "../") {
		return false
	}
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/**/*"), "/**")
	if strings.ContainsAny(path, "*?[") {
		s.omit(from, what, "only a whole folder or a file can be opened")
	} else {
		s.addDir(from, what, path, rule.Kind() == claude.Editing)
	}
	return true
}

// addDir offers a folder outside the project.
func (s *survey) addDir(from source, what, path string, isWritable bool) {
	home := grant.RealPath(s.Dirs.Home)
	path = config.ExpandHome(path, home)
	if !filepath.IsAbs(path) && from.project == "" {
		s.omit(from, what, "it would mean another place in each project")
		return
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(from.project, path)
	}
	path = grant.RealPath(path)
	short := ral.AbbreviateHome(path, home)
	_, err := os.Stat(path)
	switch {
	case from.project != "" && grant.Within(path, from.project):
	case err != nil:
		s.omit(from, what, "it does not exist")
	case path == grant.RealPath("/tmp"):
		s.omit(from, what, "the agent has a /tmp of its own")
	case grant.Within(home, path) || strings.HasPrefix(short, "~/.") || strings.HasPrefix(short, "~/Library"):
		s.omit(from, what, fmt.Sprintf("%s may hold your keys; if you mean it, list it under `dirs`", short))
	case from.isRepository && filepath.Dir(path) != filepath.Dir(from.project):
		s.omit(from, what, "a repository can open only a folder beside it; if you mean it, list it under `dirs`")
	case from.isRepository && isWritable:
		s.offerListed(from, what, "dirs", s.dirs(), short+":ro", "a repository can open it only for reading")
	case isWritable:
		s.offerListed(from, what, "dirs", s.dirs(), short)
	default:
		s.offerListed(from, what, "dirs", s.dirs(), short+":ro")
	}
}

// dirs lists the folders that the config has. One that may be written may be read too.
func (s *survey) dirs() (dirs []string) {
	for _, dir := range s.Config.Dirs {
		dirs = append(dirs, dir, dir+":ro")
	}
	return dirs
}
