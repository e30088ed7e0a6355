package grant

import "testing"

func TestExclusionsHoldForEverySpelling(t *testing.T) {
	const excluded = "/Users/u/café/.ssh"
	for path, want := range map[string]bool{
		"/users/U/CAFÉ/.SSH/key":                 true,
		"/Users/u/cafe\u0301/.ssh":               true,
		"/Users/u/café/.\u017f\u017fh":           true,
		"/Users/u/café/.ßh":                      true,
		"/System/Volumes/Data/Users/u/café/.ssh": true,
		"/Users/u/café/.ssh2":                    false,
		"/Users/u/cafe/.ssh":                     false,
	} {
		if mayBeWithin("darwin", path, excluded) != want || mayBeWithin("linux", path, excluded) {
			t.Errorf("%s: want %v on macOS, and false on Linux", path, want)
		}
	}
}
