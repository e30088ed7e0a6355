package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/value"
)

// GrantOptions returns the schema of a grant.
func GrantOptions() string {
	place := "`" + strings.Join(grant.Anchors(), " (String | ()) | `") + " (String | ())"
	selector := "`" + strings.Join(grant.Selectors(), " | `")
	target := fmt.Sprintf("`name String | `dir (%s | %s) | %[1]s | `system | `path", place, selector)
	const names = "[allow?: [String], ask?: [String], deny?: [String]]"
	fields := []string{
		fmt.Sprintf("exec?: [allow?: [%[1]s], ask?: [%[1]s], deny?: [%[1]s]]", target),
		fmt.Sprintf("fs?: [read?: [%[1]s], write?: [%[1]s], ask?: [%[1]s], protect?: [%[1]s], deny?: [%[1]s]]", place),
		"net?: `offline | `hosts " + names,
		"mcp?: " + names,
		"push?: " + names,
		"outside?: " + names,
		"shell?: [`chdir | `detach]",
		"gpu?: `withheld",
		"editor?: Any",
	}
	return "[" + strings.Join(fields, ", ") + "]"
}

// GrantSpec converts a value that conforms to GrantOptions.
func GrantSpec(options *value.Map) grant.Spec {
	tagName := func(v value.Value) string { return v.(*value.Variant).Tag }
	spec := grant.Spec{Shell: listAt(options, "shell", tagName)}
	spec.NoGPU = value.Field[*value.Variant](options, "gpu") != nil
	if exec := value.Field[*value.Map](options, "exec"); exec != nil {
		spec.Exec = &grant.ExecSpec{
			Allow: listAt(exec, "allow", target),
			Ask:   listAt(exec, "ask", target),
			Deny:  listAt(exec, "deny", target),
		}
	}
	if fs := value.Field[*value.Map](options, "fs"); fs != nil {
		spec.FS = &grant.FSSpec{
			Read:    listAt(fs, "read", place),
			Write:   listAt(fs, "write", place),
			Ask:     listAt(fs, "ask", place),
			Protect: listAt(fs, "protect", place),
			Deny:    listAt(fs, "deny", place),
		}
	}
	if net := value.Field[*value.Variant](options, "net"); net != nil && net.Tag == "offline" {
		spec.Net = &grant.NetSpec{Offline: true}
	} else if net != nil {
		spec.Net = &grant.NetSpec{Hosts: *nameSpec(net.Payload.(*value.Map))}
	}
	if mcp := value.Field[*value.Map](options, "mcp"); mcp != nil {
		spec.MCP = nameSpec(mcp)
	}
	if push := value.Field[*value.Map](options, "push"); push != nil {
		spec.Push = nameSpec(push)
	}
	if outside := value.Field[*value.Map](options, "outside"); outside != nil {
		spec.Outside = nameSpec(outside)
	}
	return spec
}

// listAt converts the items of the list at key. A list that is left out gives nil, and an empty one does not.
func listAt[T any](m *value.Map, key string, convert func(value.Value) T) []T {
	list := value.Field[*value.List](m, key)
	if list == nil {
		return nil
	}
	converted := make([]T, list.Len())
	for i, item := range list.Items() {
		converted[i] = convert(item)
	}
	return converted
}

func nameSpec(m *value.Map) *grant.NameSpec {
	return &grant.NameSpec{
		Allow: listAt(m, "allow", value.Text),
		Ask:   listAt(m, "ask", value.Text),
		Deny:  listAt(m, "deny", value.Text),
	}
}

func place(v value.Value) grant.Place {
	tag := v.(*value.Variant)
	if path, given := tag.Payload.(value.String); given {
		return grant.Place{Anchor: tag.Tag, Path: string(path)}
	}
	return grant.Place{Anchor: tag.Tag, Path: "."}
}

func target(v value.Value) grant.Target {
	tag := v.(*value.Variant)
	switch {
	case tag.Tag == "name":
		return grant.Target{Name: value.Text(tag.Payload)}
	case tag.Tag == "dir":
		t := target(tag.Payload)
		t.Dir = true
		return t
	case !slices.Contains(grant.Anchors(), tag.Tag):
		return grant.Target{Selector: tag.Tag, Dir: true}
	}
	return grant.Target{Place: place(v)}
}
