// Package lazy puts off the work of package variables, which would otherwise be done each time that exarch starts.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a regular expression when it is first used.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
