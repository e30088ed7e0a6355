package helper

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/gitbroker/link"
)

// runSigner stands in for gpg, gpgsm or ssh-keygen. All but signing is left to the usual program.
func runSigner(usual string, args []string) (status int) {
	switch {
	case len(args) > 2 && args[0] == "-Y" && args[1] == "sign":
		return signFile(args[len(args)-1])
	case len(args) > 1 && slices.Contains(args, "-bsau"):
		status = sign(link.Call{Request: link.Request{Key: args[len(args)-1]}})
		if status == 0 {
			fmt.Fprint(os.Stderr, "\n[GNUPG:] SIG_CREATED \n") // git looks for this
		}
		return status
	}
	return run(usual, args)
}

// signFile puts a file's signature beside it, as ssh-keygen does.
func signFile(path string) (status int) {
	text, err := os.ReadFile(path)
	if err != nil {
		return fail(err.Error())
	}
	var signature bytes.Buffer
	if status := sign(link.Call{Stdin: bytes.NewReader(text), Stdout: &signature}); status != 0 {
		return status
	}
	if err := os.WriteFile(path+".sig", signature.Bytes(), 0o600); err != nil {
		return fail(err.Error())
	}
	return 0
}

func sign(call link.Call) (status int) {
	call.Request.Service = link.Sign
	outcome := converse(call)
	if outcome.Declined != "" {
		return fail(outcome.Declined)
	}
	return outcome.Status
}
