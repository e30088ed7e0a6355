package grant

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Check reports the first thing in a spec that cannot be frozen.
func (s Spec) Check() error {
	if s.Exec != nil {
		if err := checkEach(Target.Check, s.Exec.Allow, s.Exec.Ask, s.Exec.Deny); err != nil {
			return err
		}
	}
	if s.FS != nil {
		if err := checkEach(Place.Check, s.FS.Read, s.FS.Write, s.FS.Ask, s.FS.Protect, s.FS.Deny); err != nil {
			return err
		}
	}
	if s.Net != nil {
		if err := checkEach(CheckHost, s.Net.Hosts.Allow, s.Net.Hosts.Ask, s.Net.Hosts.Deny); err != nil {
			return err
		}
	}
	if s.Push != nil {
		if err := checkEach(CheckPush, s.Push.Allow, s.Push.Ask, s.Push.Deny); err != nil {
			return err
		}
	}
	if s.Outside != nil {
		if err := checkEach(CheckOutside, s.Outside.Allow, s.Outside.Ask, s.Outside.Deny); err != nil {
			return err
		}
	}
	return checkEach(checkShellAbility, s.Shell)
}

// checkEach returns the first error that check finds in any of the lists.
func checkEach[T any](check func(T) error, lists ...[]T) error {
	for _, entry := range slices.Concat(lists...) {
		if err := check(entry); err != nil {
			return err
		}
	}
	return nil
}

func checkShellAbility(ability string) error {
	if ability != "chdir" && ability != "detach" {
		return fmt.Errorf("`%s is not something a shell may do: use `chdir or `detach", ability)
	}
	return nil
}

// CheckHost reports what is wrong with an entry in a list of hosts.
func CheckHost(host string) error {
	if host == Registries || host == Remotes {
		return nil
	}
	_, err := parseHost(host)
	return err
}

// Check reports what is wrong with a place.
func (p Place) Check() error {
	rooted := filepath.IsAbs(p.Path) || strings.HasPrefix(p.Path, "/")
	switch {
	case !slices.Contains(Anchors(), p.Anchor):
		return fmt.Errorf("`%s is not a place: use one of `%s", p.Anchor, strings.Join(Anchors(), ", `"))
	case strings.ContainsRune(p.Path, 0):
		return fmt.Errorf("%q is not a path", p.Path)
	case p.Path == "~" || strings.HasPrefix(p.Path, "~/"):
		belowHome := cmp.Or(strings.TrimLeft(p.Path, "~/"), ".")
		return fmt.Errorf("%s: ~ means nothing in a place; write `home %s", p, belowHome)
	case p.Anchor == "absolute" && !rooted:
		return fmt.Errorf("%s is not an absolute path: for a relative one, write `cwd or `project", p)
	case p.Anchor != "absolute" && rooted:
		return fmt.Errorf("%s starts from the root: write `absolute %s", p, p.Path)
	}
	return nil
}

// Check reports what is wrong with a target.
func (t Target) Check() error {
	switch {
	case t.Selector != "" && !isSelector(t.Selector):
		choices := strings.Join(Selectors(), ", `")
		return fmt.Errorf("`%s names no directory of programs: use one of `%s", t.Selector, choices)
	case strings.Contains(t.Name, "/"):
		return fmt.Errorf("%s is a path: write it as a place, such as `absolute /usr/bin/git", t)
	case t.Selector == "" && t.Name == "":
		return t.Place.Check()
	}
	return nil
}
