package login

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"
	"time"
)

// An identity is what an ID token says.
type identity struct {
	Issuer   string          `json:"iss"`
	Audience json.RawMessage `json:"aud"` // one string or several
	Subject  string          `json:"sub"`
	Expires  float64         `json:"exp"`
	Nonce    string          `json:"nonce"`
	Email    string          `json:"email"`
}

// isFor reports whether the token names this client in its audience.
func (who *identity) isFor(client string) bool {
	var one string
	if err := json.Unmarshal(who.Audience, &one); err == nil {
		return one == client
	}
	var several []string
	json.Unmarshal(who.Audience, &several)
	return slices.Contains(several, client)
}

// An idToken is a parsed JSON Web Token, whose signature has not been checked.
type idToken struct {
	header     struct{ Alg, Kid string }
	claims     identity
	signedText string
	signature  []byte
}

func parseIDToken(text string) (*idToken, bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return nil, false
	}
	token := &idToken{signedText: parts[0] + "." + parts[1], signature: decodeBase64(parts[2])}
	if err := json.Unmarshal(decodeBase64(parts[0]), &token.header); err != nil {
		return nil, false
	}
	if err := json.Unmarshal(decodeBase64(parts[1]), &token.claims); err != nil {
		return nil, false
	}
	return token, true
}

// decodeBase64 ignores errors, because what it returns is then parsed or verified.
func decodeBase64(text string) []byte {
	data, _ := base64.RawURLEncoding.DecodeString(text)
	return data
}

// A publicKey is one of the keys that the issuer publishes, as a JSON Web Key.
type publicKey struct{ Kty, Kid, N, E string }

func (token *idToken) isSignedBy(key publicKey) bool {
	if key.Kty != "RSA" || key.Kid != token.header.Kid {
		return false
	}
	modulus := new(big.Int).SetBytes(decodeBase64(key.N))
	exponent := new(big.Int).SetBytes(decodeBase64(key.E))
	public := rsa.PublicKey{N: modulus, E: int(exponent.Int64())}
	digest := sha256.Sum256([]byte(token.signedText))
	return rsa.VerifyPKCS1v15(&public, crypto.SHA256, digest[:], token.signature) == nil
}

// clockTolerance is how long after its expiry an ID token is still taken.
const clockTolerance = time.Minute

// verifyIdentity checks an ID token's signature, and that it was made for this very sign-in.
func verifyIdentity(ctx context.Context, issuer, tokenText, client, nonce string) (*identity, error) {
	token, ok := parseIDToken(tokenText)
	if !ok || token.header.Alg != "RS256" {
		return nil, errors.New("its ID token is missing, or not an RS256 token")
	}
	var published struct{ Keys []publicKey }
	if err := askIssuer(ctx, issuer+keysPath, nil, &published); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(published.Keys, token.isSignedBy) {
		return nil, errors.New("its ID token is not signed by the issuer")
	}

	who := &token.claims
	fromIssuer := strings.TrimSuffix(who.Issuer, "/") == issuer
	if !fromIssuer || !who.isFor(client) || who.Nonce != nonce || who.Subject == "" {
		return nil, errors.New("its ID token was made for another sign-in")
	}
	expiry := time.Unix(int64(who.Expires), 0)
	if time.Since(expiry) > clockTolerance {
		return nil, errors.New("its ID token has expired; check this machine's clock")
	}
	return who, nil
}
