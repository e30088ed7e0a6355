package testrun

import (
	"regexp"
	"sync"
)

// pattern compiles a regular expression when it is first used, and so not each time that exarch starts.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
