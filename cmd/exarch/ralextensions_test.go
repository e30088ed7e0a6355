package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/scripted"
)

// newRalRig returns a rig for `exarch ral`, whose user has one sound skill and one broken one.
func newRalRig(t *testing.T) *rig {
	r := newRig(t, "completions", 200_000, scripted.Turns())
	r.writeConfig("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nBe neat.\n")
	r.writeConfig("skills/broken/SKILL.md", "no front matter\n")
	return r
}

func (r *rig) writeConfig(name, content string) {
	path := filepath.Join(r.home, ".config", "exarch", name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(content), 0o600))
}

// ral runs `exarch ral`, and returns all that it prints and its exit status.
func (r *rig) ral(args ...string) (string, int) {
	cmd := r.command()
	cmd.Args = append([]string{"exarch", "ral"}, args...)
	cmd.Env = append(cmd.Env, "FOR_TIDY=0123456789")
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestWordsInAScriptLoadNothing(t *testing.T) {
	r := newRalRig(t)
	r.writeConfig("config.ral", "return [")
	programs := []string{
		"echo fine # needs no skill, and no mcp",
		"let s = 'skill'; echo fine",
		"let skill = 'fine'; echo $skill",
		"let skilled = 'fine'; mcp-none 2>/dev/null ? echo $skilled",
		"let text = explain map; echo fine",
	}
	for _, program := range programs {
		out, status := r.ral("-c", program)
		if status != 0 || !strings.HasSuffix(out, "fine\n") || strings.Contains(out, "config.ral") {
			t.Errorf("%s: status %d\n%s", program, status, out)
		}
	}
	if out, status := r.ral("-c", "echo ran; skill-list"); status != 2 || !strings.Contains(out, "config.ral") {
		t.Errorf("a script that needs the config: status %d\n%s", status, out)
	}
}

func TestNamesThatAreLookedUpLoadSkills(t *testing.T) {
	r := newRalRig(t)
	r.write("lib.ral", "let offered = skill-list\n")
	wanted := map[string]string{
		"let lib = use lib.ral; to-json $lib[offered]": "Tidies.",
		"echo !{help}":                       "skill-list",
		"echo !{explain \"ski!{echo ll}s\"}": "skill-list",
	}
	for program, want := range wanted {
		out, _ := r.ral("-c", program)
		if !strings.Contains(out, want) || strings.Count(out, "is skipped") != 1 {
			t.Errorf("%s: want %q and one warning, got\n%s", program, want, out)
		}
	}
}

func TestTheGrantDoesNotDependOnAScriptsWords(t *testing.T) {
	r := newRalRig(t)
	r.writeConfig("config.ral", "return [skills: [:, tidy: [secrets: [FOR_TIDY]]]]")
	const probe = "sh -c 'echo \"secret: $FOR_TIDY\"; ls ~/.cache/exarch/ski*s >/dev/null 2>&1; echo $?'"
	withWord, _ := r.ral("--base", "reasonable", "-c", probe+" # skill")
	without, _ := r.ral("--base", "reasonable", "-c", probe)
	if withWord != without || !strings.Contains(without, "secret: \n") {
		t.Errorf("with the word:\n%s\nwithout it:\n%s", withWord, without)
	}
}

func TestInstallingASkillKeepsGitsCredentials(t *testing.T) {
	r := newRalRig(t)
	r.write("bin/git", "#!/bin/sh\necho \"agent: $SSH_AUTH_SOCK, token: ${GH_TOKEN:+given}\"\nexit 1\n")
	r.must(os.Chmod(filepath.Join(r.project, "bin", "git"), 0o755))
	cmd := r.command()
	cmd.Args = []string{"exarch", "skill", "install", "file:///nowhere"}
	cmd.Env = append(cmd.Env, "PATH="+filepath.Join(r.project, "bin"), "SSH_AUTH_SOCK=none", "GH_TOKEN=0123456789")
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "agent: none, token: given") {
		t.Errorf("git saw: %s", out)
	}
}
