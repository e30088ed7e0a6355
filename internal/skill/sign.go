package skill

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/textfile"
)

const (
	signatureVersion = 1
	publicPrefix     = "ed25519:"
	privatePrefix    = "ed25519-private:"
)

type signature struct {
	Version   int    `json:"version"`
	Key       string `json:"key"`
	Signature []byte `json:"signature"`
}

// encodeSignature returns the content of skill.sig. No other bytes are accepted for this key and signature.
func encodeSignature(key, signed []byte) []byte {
	s := signature{Version: signatureVersion, Key: encodeKey(publicPrefix, key), Signature: signed}
	text, _ := json.MarshalIndent(s, "", "  ")
	return append(text, '\n')
}

func encodeKey(prefix string, key []byte) string {
	return prefix + base64.RawURLEncoding.EncodeToString(key)
}

// decodeKey returns nil unless text is a key of that sort. Both sorts have 32 bytes.
func decodeKey(prefix, text string) []byte {
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), prefix)
	key, err := base64.RawURLEncoding.DecodeString(encoded)
	if ok && err == nil && len(key) == ed25519.PublicKeySize {
		return key
	}
	return nil
}

// Keys is the user's signing key, and the keys that they trust.
type Keys struct{ state.Dirs }

// PrivatePath is where the user's signing key is kept.
func (k Keys) PrivatePath() string { return filepath.Join(k.State, "skill-signing.key") }

func (k Keys) trustedPath() string { return filepath.Join(k.Config, "trusted-keys") }

// Generate makes the user's key, unless there is one, and trusts it. It returns the public half.
func (k Keys) Generate() (public string, isNew bool, err error) {
	private, err := readPrivate(k.PrivatePath())
	isNew = errors.Is(err, fs.ErrNotExist)
	if isNew {
		_, private, _ = ed25519.GenerateKey(nil)
		err = addLine(k.PrivatePath(), os.O_EXCL, encodeKey(privatePrefix, private.Seed()))
	}
	if err != nil {
		return "", false, err
	}
	public = encodeKey(publicPrefix, private.Public().(ed25519.PublicKey))
	return public, isNew, k.Trust(public, "you")
}

func readPrivate(path string) (ed25519.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	seed := decodeKey(privatePrefix, string(text))
	if seed == nil {
		return nil, fmt.Errorf("%s is not a key from `exarch skill keygen`", path)
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// addLine writes a line to a private file, and makes it durable. flag is os.O_APPEND or os.O_EXCL.
func addLine(path string, flag int, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Sync(), file.Close())
}

// Trust adds a public key, with whose it is.
func (k Keys) Trust(key, owner string) error {
	key = strings.TrimSpace(key)
	if decodeKey(publicPrefix, key) == nil {
		return errors.New("that is not a public key; one starts with " + publicPrefix +
			", and `exarch skill verify` shows a skill's")
	}
	if _, trusted := k.owner(key); trusted {
		return nil
	}
	line := oneLine(key+" "+owner, " ")
	if old, _ := os.ReadFile(k.trustedPath()); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	return addLine(k.trustedPath(), os.O_APPEND, line)
}

// owner looks a key up among those that the user trusts.
func (k Keys) owner(key string) (name string, trusted bool) {
	data, _ := os.ReadFile(k.trustedPath())
	text, _ := textfile.Decode(data)
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] == key {
			return strings.Join(fields[1:], " "), true
		}
	}
	return "", false
}

// Sign signs files, which are those of the skill in dir, with the private key in a file.
func Sign(dir string, files Files, keyPath string) error {
	private, err := readPrivate(keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no key at %s; make one with `exarch skill keygen`", keyPath)
	}
	if err != nil {
		return err
	}
	public := private.Public().(ed25519.PublicKey)
	signed := ed25519.Sign(private, files.listing())

	path := filepath.Join(dir, signatureFile)
	os.Remove(path) // it could be a link
	return os.WriteFile(path, encodeSignature(public, signed), 0o644)
}

// A Signer is who vouches for a skill.
type Signer struct {
	Key     string // "" if it is not signed
	Owner   string
	Trusted bool
}

// String completes the sentence "The skill is …".
func (s Signer) String() string {
	switch {
	case s.Key == "":
		return "not signed"
	case !s.Trusted:
		return "signed by the unknown key " + s.Key
	case s.Owner != "":
		return "signed by " + s.Owner
	}
	return "signed by the trusted key " + s.Key
}

// Verify says who signed a skill. It fails if the skill has a signature that does not hold.
func (k Keys) Verify(files Files) (Signer, error) {
	signed, isSigned := files[signatureFile]
	if !isSigned {
		return Signer{}, nil
	}
	var s signature
	if err := json.Unmarshal(signed.content, &s); err == nil && s.Version > signatureVersion {
		return Signer{}, errors.New("it was signed by a newer exarch; upgrade this one")
	}
	key := decodeKey(publicPrefix, s.Key)
	wellFormed := key != nil && bytes.Equal(signed.content, encodeSignature(key, s.Signature))
	if !wellFormed || !ed25519.Verify(key, files.listing(), s.Signature) {
		return Signer{}, errors.New("it has been altered since it was signed; " +
			"install it again, or sign it again if the change is yours")
	}
	signer := Signer{Key: s.Key}
	signer.Owner, signer.Trusted = k.owner(s.Key)
	return signer, nil
}
