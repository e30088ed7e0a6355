package toolchain

import (
	"os"
	"strconv"

	"github.com/exarch-go/exarch/grant"
)

// gitEnviron keeps git from trying what the sandbox would refuse: an unreadable config, and signing.
func (t *Toolchains) gitEnviron(set map[string]string, stack grant.Stack) {
	for _, config := range t.GitConfigs() {
		if _, err := os.Stat(config); err != nil {
			continue
		}
		if !allows(stack, grant.Read, config) && !allows(stack, grant.Read, grant.RealPath(config)) {
			set["GIT_CONFIG_GLOBAL"] = os.DevNull // git stops at a file that it cannot read
		}
	}
	// The keys are out of reach, and so is what would ask for their passphrase.
	count, _ := strconv.Atoi(t.frame.Getenv("GIT_CONFIG_COUNT"))
	for _, key := range []string{"commit.gpgsign", "tag.gpgsign"} {
		set["GIT_CONFIG_KEY_"+strconv.Itoa(count)] = key
		set["GIT_CONFIG_VALUE_"+strconv.Itoa(count)] = "false"
		count++
	}
	set["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
}
