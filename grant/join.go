package grant

import "slices"

// Join widens a spec by an extension. Lists unite, so the exclusions of both
// still win, and offline on either side holds. Where the base refuses nothing
// but what it lists, the extension's allowances have nothing to add.
func (s Spec) Join(extension Spec) Spec {
	push := s.lent(s.Push)
	outside := s.lent(s.Outside)
	if extension.Push != nil {
		s.Push = new(push.join(*extension.Push))
	}
	if extension.Outside != nil {
		s.Outside = new(outside.join(*extension.Outside))
	}
	if extension.Exec != nil {
		base := orZero(s.Exec)
		s.Exec = &ExecSpec{
			Allow: widen(base.Allow != nil, base.Allow, extension.Exec.Allow),
			Ask:   slices.Concat(base.Ask, extension.Exec.Ask),
			Deny:  slices.Concat(base.Deny, extension.Exec.Deny),
		}
	}
	if extension.FS != nil {
		base := orZero(s.FS)
		closed := base.Read != nil || base.Write != nil
		s.FS = &FSSpec{
			Read:    widen(closed, base.Read, extension.FS.Read),
			Write:   widen(closed, base.Write, extension.FS.Write),
			Ask:     slices.Concat(base.Ask, extension.FS.Ask),
			Protect: slices.Concat(base.Protect, extension.FS.Protect),
			Deny:    slices.Concat(base.Deny, extension.FS.Deny),
			Offers:  slices.Concat(base.Offers, extension.FS.Offers),
		}
	}
	if extension.Net != nil {
		base := orZero(s.Net)
		s.Net = &NetSpec{Offline: base.Offline || extension.Net.Offline, Hosts: base.Hosts.join(extension.Net.Hosts)}
	}
	if extension.MCP != nil {
		joined := orZero(s.MCP).join(*extension.MCP)
		s.MCP = &joined
	}
	s.NoGPU = s.NoGPU || extension.NoGPU
	s.Shell = widen(s.Shell != nil, s.Shell, extension.Shell)
	return s
}

func (n NameSpec) join(extension NameSpec) NameSpec {
	return NameSpec{
		Allow: widen(n.Allow != nil, n.Allow, extension.Allow),
		Ask:   slices.Concat(n.Ask, extension.Ask),
		Deny:  slices.Concat(n.Deny, extension.Deny),
	}
}

// widen adds to a list of allowances. Where the base allows everything, there is still no list.
// The result keeps the difference between an empty list and one that was left out.
func widen[T any](closed bool, base, extension []T) []T {
	if !closed {
		return nil
	}
	joined := append([]T{}, base...)
	return append(joined, extension...)
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
