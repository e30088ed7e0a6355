package exarch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/ral/diag"
)

// Skills makes, installs and signs the skills of the user and of the project. It runs nothing of theirs.
type Skills struct {
	setup *Setup
	keys  skill.Keys
}

// Skills needs no trust.
func (s *Setup) Skills() *Skills {
	return &Skills{setup: s, keys: skill.Keys{Dirs: s.inner.Place.Dirs}}
}

// A SkillFolder is a skill as it is stored.
type SkillFolder struct {
	Name string
	// Summary is the start of the skill's description.
	Summary  string
	Dir      string
	HasTools bool
	// Signature is empty if Err says why the skill's files cannot be read, or do not match it.
	Signature Signature
	Err       error
}

// A Signature says who vouches for a skill.
type Signature struct {
	// Key is the signer's public key. It is empty if the skill is not signed.
	Key string
	// Trusted says that the user trusts the key, and Owner is the name that they gave it.
	Owner   string
	Trusted bool
}

// String says who has signed, in words such as "not signed".
func (s Signature) String() string { return skill.Signer(s).String() }

func (s *Skills) folderOf(found *skill.Skill) SkillFolder {
	const summaryBytes = 200
	return SkillFolder{
		Name:     found.Name,
		Summary:  diag.Clip(s.setup.Redact(found.Description), summaryBytes),
		Dir:      found.Dir,
		HasTools: found.HasTools,
	}
}

func (s *Skills) find() ([]*skill.Skill, []error) {
	return skill.Find(s.keys.Dirs, s.setup.inner.Place.Project)
}

// List returns the skills in order of name, and a problem for each folder that had to be skipped.
func (s *Skills) List() (folders []SkillFolder, problems []error) {
	skills, skipped := s.find()
	for _, found := range skills {
		folder := s.folderOf(found)
		folder.Signature, folder.Err = s.signatureOf(found.Dir)
		folders = append(folders, folder)
	}
	for _, problem := range skipped {
		problems = append(problems, s.setup.redacted(problem))
	}
	return folders, problems
}

func (s *Skills) signatureOf(dir string) (Signature, error) {
	files, err := skill.ReadFolder(dir)
	if err != nil {
		return Signature{}, s.setup.redacted(err)
	}
	standing, err := s.keys.Verify(files)
	return Signature(standing), s.setup.redacted(err)
}

// Create writes a new skill in a new folder, with a working tool of each kind.
func (s *Skills) Create(dir string) error { return s.setup.redacted(skill.Init(dir)) }

// CreateTypeScript is Create for a tool in TypeScript, on the official MCP SDK and with tests.
func (s *Skills) CreateTypeScript(dir string) error {
	return s.setup.redacted(skill.InitTypeScript(dir))
}

// InstallOptions choose what Skills.Install does.
type InstallOptions struct {
	// Only, unless it is empty, names the one skill to install.
	Only string
	// Replace allows a skill that is installed already.
	Replace bool
}

// Install copies the skills in a folder, an archive or a git repository to the user's own, and returns
// those that it has copied. Unless every one of them is sound, it copies none.
func (s *Skills) Install(ctx context.Context, source string, o InstallOptions) ([]SkillFolder, error) {
	// Git acts for the user, and may need their credentials to reach the repository.
	env := s.setup.inner.Env
	gitEnv := env.Child(env.Withheld(nil))
	options := skill.InstallOptions{Only: o.Only, Replace: o.Replace, GitEnv: gitEnv}
	installed, err := skill.Install(ctx, s.keys.Dirs, source, options)
	var folders []SkillFolder
	for _, one := range installed {
		folder := s.folderOf(one.Skill)
		folder.Signature = Signature(one.Signer)
		folders = append(folders, folder)
	}
	return folders, s.setup.redacted(err)
}

// Remove deletes a skill that was installed.
func (s *Skills) Remove(name string) error { return s.setup.redacted(skill.Remove(s.keys.Dirs, name)) }

// A SigningKey is the user's own key for signing skills.
type SigningKey struct {
	Public string
	// File holds the private half.
	File string
	// New says that the key has just been made.
	New bool
}

// SigningKey returns the user's key. If they have none, it makes one and trusts it.
func (s *Skills) SigningKey() (SigningKey, error) {
	public, isNew, err := s.keys.Generate()
	return SigningKey{Public: public, File: s.keys.PrivatePath(), New: isNew}, s.setup.redacted(err)
}

// TrustKey trusts the skills that a public key signs. owner may be empty.
func (s *Skills) TrustKey(key, owner string) error { return s.setup.redacted(s.keys.Trust(key, owner)) }

// Sign checks a skill, signs every file of it and returns its folder. If keyFile is empty, the user's key is used.
func (s *Skills) Sign(ctx context.Context, folderOrName, keyFile string) (dir string, err error) {
	dir, files, err := s.read(folderOrName)
	if err != nil {
		return "", s.setup.redacted(err)
	}
	if err := skill.Check(ctx, dir, files); err != nil {
		return "", s.setup.redacted(err)
	}
	return dir, s.setup.redacted(skill.Sign(dir, files, cmp.Or(keyFile, s.keys.PrivatePath())))
}

// Verify returns a skill's folder and who has signed it. It fails if the skill has changed since then.
func (s *Skills) Verify(folderOrName string) (dir string, _ Signature, err error) {
	dir, files, err := s.read(folderOrName)
	if err != nil {
		return "", Signature{}, s.setup.redacted(err)
	}
	standing, err := s.keys.Verify(files)
	if err != nil {
		return "", Signature{}, s.setup.redacted(fmt.Errorf("%s: %w", dir, err))
	}
	return dir, Signature(standing), nil
}

func (s *Skills) read(folderOrName string) (dir string, files skill.Files, err error) {
	dir = s.locate(folderOrName)
	_, err = skill.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s is neither a folder with a SKILL.md nor the name of a skill", dir)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", dir, err)
	}
	files, err = skill.ReadFolder(dir)
	return dir, files, err
}

// locate prefers a folder that exists to a skill of the same name.
func (s *Skills) locate(folderOrName string) string {
	if _, err := os.Stat(folderOrName); err == nil {
		return folderOrName
	}
	skills, _ := s.find()
	for _, found := range skills {
		if found.Name == folderOrName {
			return found.Dir
		}
	}
	return folderOrName
}
