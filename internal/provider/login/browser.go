package login

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// OpenBrowser may fail unnoticed, so show the address too.
func OpenBrowser(address string) {
	argv := map[string][]string{
		"darwin":  {"open"},
		"windows": {"rundll32", "url.dll,FileProtocolHandler"},
	}[runtime.GOOS]
	if browser := strings.Fields(os.Getenv("BROWSER")); len(browser) > 0 {
		argv = browser
	} else if argv == nil {
		argv = []string{"xdg-open"}
	}
	go exec.Command(argv[0], append(argv[1:], address)...).Run()
}
