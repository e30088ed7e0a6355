package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitbroker"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/secret"
)

// gitCopies is where, in a project's cache, git's settings are put if they cannot be read where they are.
const gitCopies = "git-settings"

// gitSettings are the user's, for all of their repositories.
type gitSettings struct {
	// files has those that the others include, too. Some may not exist.
	files []string
	// named are the other files that the settings tell git to read.
	named []string
	// entries are those of all the files.
	entries []gitfile.Entry
	// holdToken says that a file has a credential. Git then gets copies of them all.
	holdToken bool
}

func (t *Toolchains) readGitSettings() (s gitSettings) {
	for _, config := range t.GitConfigs() {
		entries, files := gitfile.ReadConfigWithIncludes(config, t.frame.Home)
		s.files = append(s.files, files...)
		s.entries = append(s.entries, entries...)
		s.holdToken = s.holdToken || slices.ContainsFunc(entries, isGitCredential)
		for _, entry := range entries {
			switch entry.Key() {
			case "core.excludesfile", "core.attributesfile", "commit.template", "init.templatedir", "http.sslcainfo",
				"gpg.allowedsignersfile", "gpg.revocationfile":
				s.named = append(s.named, gitfile.Path(entry.Value, t.frame.Home, t.frame.Home))
			}
		}
	}
	// An old token may be left in a comment.
	hasToken := func(file string) bool { return secret.IsCredential("", readSmall(file)) }
	s.holdToken = s.holdToken || slices.ContainsFunc(s.files, hasToken)
	return s
}

func isGitCredential(entry gitfile.Entry) bool {
	_, printed, printsPassword := strings.Cut(entry.Value, "password=")
	isInHelper := entry.Key() == "credential.helper" && printsPassword && !strings.HasPrefix(printed, "$")
	isNamedSo := strings.HasSuffix(entry.Name, "pass") || phrase.Mentions(entry.Name, "token", "password", "secret")
	return isInHelper || isNamedSo || len(gitbroker.Tokens(entry)) > 0 || secret.IsCredential("", entry.Value)
}

// gitFiles lists the user's git configuration, unless that holds a credential, and the files that it tells git to read.
func (t *Toolchains) gitFiles() []string {
	s := t.gitSettings()
	if s.holdToken {
		return s.named
	}
	return slices.Concat(s.files, s.named)
}

// copyGitSettings writes the user's git configuration to a cache, without its credentials.
func (t *Toolchains) copyGitSettings(root *os.Root) {
	if !t.gitSettings().holdToken {
		return
	}
	files := t.gitSettings().files
	copyOf := func(file string) string { return strconv.Itoa(slices.Index(files, file)) }
	for _, file := range files {
		var text strings.Builder
		for _, entry := range gitfile.ReadConfig(file) {
			if strings.HasPrefix(entry.Section, "include") {
				entry.Value = copyOf(gitfile.Path(entry.Value, filepath.Dir(file), t.frame.Home))
			}
			entry.Subsection = address.WithoutLogin(entry.Subsection)
			entry.Value = address.WithoutLogin(entry.Value)
			if !isGitCredential(entry) {
				text.WriteString(entry.String())
			}
		}
		textEntry(gitCopies+"/"+copyOf(file), text.String()).write(root)
	}
	top := "[include]\n"
	for _, config := range t.GitConfigs() {
		top += fmt.Sprintf("\tpath = %s\n", copyOf(config))
	}
	textEntry(gitCopies+"/config", top).write(root)
}

// gitEnviron keeps git from trying what the sandbox would refuse: an unreadable config, and signing by itself.
func (t *Toolchains) gitEnviron(set map[string]string, root string, stack grant.Stack) {
	for _, config := range t.GitConfigs() {
		if _, err := os.Stat(config); err != nil {
			continue
		}
		if !allows(stack, grant.Read, config) && !allows(stack, grant.Read, grant.RealPath(config)) {
			set["GIT_CONFIG_GLOBAL"] = os.DevNull // git stops at a file that it cannot read
		}
	}
	if t.gitSettings().holdToken {
		set["GIT_CONFIG_GLOBAL"] = filepath.Join(root, gitCopies, "config")
	}

	count, _ := strconv.Atoi(t.frame.Getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, len(t.env)) {
		// Git also stops at a setting of which a half has been withheld.
		key, value := "GIT_CONFIG_KEY_"+strconv.Itoa(i), "GIT_CONFIG_VALUE_"+strconv.Itoa(i)
		if t.frame.Getenv(key) != t.getenv(key) {
			set[key] = withoutUser(t.getenv(key))
		}
		if t.frame.Getenv(value) != t.getenv(value) {
			set[key] = "exarch.withheld"
			set[value] = "true"
		}
	}
	// The keys are out of reach. Where there is a broker, it turns signing on again for the project's repository.
	for _, key := range []string{"commit.gpgsign", "tag.gpgsign"} {
		set["GIT_CONFIG_KEY_"+strconv.Itoa(count)] = key
		set["GIT_CONFIG_VALUE_"+strconv.Itoa(count)] = "false"
		count++
	}
	set["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
}
