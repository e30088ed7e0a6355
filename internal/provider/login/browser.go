package login

import (
	"os/exec"
	"runtime"
	"strings"
)

// OpenBrowser opens an address with the command in browser, which is the value of $BROWSER, or else with the
// platform's own. It may fail unnoticed, so show the address too.
func OpenBrowser(browser, address string) {
	argv := strings.Fields(browser)
	if len(argv) == 0 {
		argv = platformOpener()
	}
	argv = append(argv, address)
	go exec.Command(argv[0], argv[1:]...).Run()
}

func platformOpener() []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
