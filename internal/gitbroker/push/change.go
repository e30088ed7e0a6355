package push

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/phrase"
)

// maxListed is how many commits of a list are named.
const maxListed = 20

// Check returns an error unless each update starts from what the server has advertised.
// A server could otherwise be told that a branch which it has is new.
func (r *Request) Check(tips Tips) error {
	for _, update := range r.Updates {
		if tip, exists := tips[update.Ref]; tip != update.Old && (exists || !update.IsCreation()) {
			return fmt.Errorf("%s is not where the push says that it is; fetch, and push again", update.Ref)
		}
	}
	return nil
}

// IsForced reports whether an update may take something from a ref that stays. What cannot be shown not to, does.
func (h *History) IsForced(u Update) bool {
	if u.IsCreation() || u.IsDeletion() {
		return false
	}
	if tip := h.commit(u.New); tip == nil || tip.id != u.New || strings.HasPrefix(u.Ref, "refs/tags/") {
		return true
	}
	followsOld := func(c *commit) bool { return slices.Contains(c.parents, u.Old) }
	return u.New != u.Old && !slices.ContainsFunc(h.between([]string{u.Old}, u.New).commits, followsOld)
}

// Describe says, in lines for the user, which commits a ref gains and loses.
func (h *History) Describe(u Update, tips Tips) []string {
	switch {
	case u.IsDeletion():
		others := maps.Clone(tips)
		delete(others, u.Ref)
		lost := h.between(slices.Sorted(maps.Values(others)), u.Old)
		return lost.describe(fmt.Sprintf("deletes it, at %.7s, and loses", u.Old))
	case u.IsCreation():
		added := h.between(slices.Sorted(maps.Values(tips)), u.New)
		return added.describe(fmt.Sprintf("creates it, at %.7s, and adds", u.New))
	}
	added := h.between([]string{u.Old}, u.New)
	lines := added.describe(fmt.Sprintf("moves it from %.7s to %.7s, and adds", u.Old, u.New))
	if h.IsForced(u) {
		lines = append(h.between([]string{u.New}, u.Old).describe("is forced, and loses"), lines...)
	}
	return lines
}

func (s span) describe(lead string) []string {
	lines := []string{lead + " " + phrase.Count(len(s.commits), "commit")}
	if s.isCut && len(s.commits) == 0 {
		return []string{lead + " what the repository here cannot show"}
	}
	for _, c := range s.commits[:min(len(s.commits), maxListed)] {
		lines = append(lines, fmt.Sprintf("  %.7s %s", c.id, c.subject))
	}
	if more := len(s.commits) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if s.isCut {
		lines = append(lines, "  and earlier ones, which the repository here cannot show")
	}
	return lines
}
