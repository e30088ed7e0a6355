package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// An Addition is one more setting for the user's config.
type Addition struct {
	// Project is the real path of the project that it is for, or is empty for all.
	Project string
	// Under is the key of the list or the record that it goes in, or is empty for the top.
	Under string
	// Key is its name in a record, or is empty for an item of a list.
	Key string
	// Source is its value, in ral.
	Source string
	// IsSecret says that nobody but the user should be able to read it.
	IsSecret bool
}

// Entry is the addition as it will be written.
func (a Addition) Entry() string {
	if a.Key == "" {
		return a.Source
	}
	return ral.Key(a.Key) + ": " + a.Source
}

// IsSetting reports whether a key at the top of a config has a meaning, and so cannot name a provider.
func IsSetting(key string) bool { return slices.Contains(userKeys(), key) }

// Add writes more settings into the user's config, and keeps its comments, its encoding and any link to it.
// It passes over those that are there already. Unless it can add all the others, it changes nothing.
func Add(ctx context.Context, dirs state.Dirs, additions []Addition) error {
	if len(additions) == 0 {
		return nil
	}
	isSecret := slices.ContainsFunc(additions, func(a Addition) bool { return a.IsSecret })
	return rewrite(dirs, isSecret, func(name, text string) (string, error) {
		return withAdditions(ctx, name, text, dirs.Home, additions)
	})
}

// FollowMove has the settings that the user's config gives one project apply at its new place.
// The error says what the user must do instead.
func FollowMove(ctx context.Context, dirs state.Dirs, move state.Move) error {
	return rewrite(dirs, false, func(name, text string) (string, error) {
		d, err := evaluate(ctx, name, text, userSchema)
		if err != nil {
			return "", fmt.Errorf("%s has a mistake, so any path in its `projects` has not followed", name)
		}
		for written := range d.top.table("projects").All() {
			path := filepath.Clean(ExpandHome(written, dirs.Home))
			if filepath.Join(grant.RealPath(filepath.Dir(path)), filepath.Base(path)) != move.From {
				continue
			}
			key := value.Quote(written) + ":"
			isPlain := strings.Count(text, key) == 1
			text = strings.Replace(text, key, value.Quote(ral.AbbreviateHome(move.To, dirs.Home))+":", 1)
			if _, err := Parse(ctx, name, text); err != nil || !isPlain {
				return "", fmt.Errorf("the hooks and other settings for %s in %s have not followed: "+
					"change that path yourself", written, name)
			}
		}
		return text, nil
	})
}

// rewrite changes the text of the user's config, which need not exist. With isSecret, only they can then read it.
func rewrite(dirs state.Dirs, isSecret bool, change func(name, text string) (string, error)) error {
	if err := errors.Join(os.MkdirAll(dirs.Config, 0o700), os.MkdirAll(dirs.State, 0o700)); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dirs.State, "config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Unlock()

	name := grant.RealPath(filepath.Join(dirs.Config, FileName))
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	text, err := change(name, before)
	if err != nil || text == before {
		return err
	}
	if isSecret {
		if err := os.Chmod(name, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return atomic.WriteFile(name, bytes.NewReader(inFormOf(data, text)))
}

// withAdditions returns a config's text with more settings.
func withAdditions(ctx context.Context, name, text, home string, additions []Addition) (string, error) {
	old, err := evaluate(ctx, name, text, userSchema)
	if err != nil {
		return "", err
	}
	var made []Addition
	for _, a := range additions {
		path := a.path(old.top, home)
		if slices.Contains(made, a) || a.isIn(old.top, path) {
			continue
		}
		made = append(made, a)
		text, err = ral.AddEntry(text, path, a.Entry())
		if err != nil {
			return "", fmt.Errorf("nothing was added to %s, because %w; write it out, or add by hand", name, err)
		}
	}
	// The error would quote the new text, which may hold a key.
	if _, err := Parse(ctx, name, text); err != nil {
		return "", fmt.Errorf("nothing was added to %s, because it would then be refused; add by hand", name)
	}
	if now, err := evaluate(ctx, name, text, userSchema); err != nil || !holds(now.top.Map, old.top.Map) {
		return "", fmt.Errorf("nothing was added to %s, because that would replace a setting which it computes; "+
			"add by hand", name)
	}
	return text, nil
}

// path returns the keys that lead to an addition's place, with its project named as the config already names it.
func (a Addition) path(top table, home string) (path []string) {
	if a.Project != "" {
		name := ral.AbbreviateHome(a.Project, home)
		for written := range top.table("projects").All() {
			if grant.RealPath(ExpandHome(written, home)) == a.Project {
				name = written
			}
		}
		path = []string{"projects", name}
	}
	if a.Under != "" {
		path = append(path, a.Under)
	}
	return path
}

// isIn reports whether a config has something under the addition's key.
func (a Addition) isIn(t table, path []string) bool {
	for _, key := range path {
		t = t.table(key)
	}
	_, has := t.Get(a.Key)
	return a.Key != "" && has
}

// holds reports whether a value has all that an older one had.
func holds(now, old value.Value) bool {
	switch old := old.(type) {
	case *value.Map:
		for key, inner := range old.All() {
			if kept, has := tableOf(now).Get(key); !has || !holds(kept, inner) {
				return false
			}
		}
		return true
	case *value.List:
		var items []value.Value
		if list, isList := now.(*value.List); isList {
			items = list.Items()
		}
		return len(items) >= len(old.Items()) && slices.EqualFunc(items[:len(old.Items())], old.Items(), holds)
	}
	isEqual, _ := value.Equal(now, old)
	return isEqual
}

// inFormOf gives a text the encoding and the line endings of a file's old content.
func inFormOf(old []byte, text string) []byte {
	exact, utf16 := textfile.DecodeExact(old)
	if strings.Contains(exact, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(exact, textfile.BOM) {
		text = textfile.BOM + text
	}
	if utf16 != nil {
		text, _ = utf16.NewEncoder().String(text) // UTF-16 can hold any character
	}
	return []byte(text)
}
