package toolchain

import "testing"

func TestSettingsWithACredentialAreTold(t *testing.T) {
	for _, text := range []string{
		"fund=false\n//registry.test/:_authToken=abc\n",
		"\ufeff//registry.test/:_password=\"YWJj\"\r\n",
		"_auth = YWJj",
		"; //registry.test/:_authToken=an-old-one\n",
		"npmScopes:\n  own:\n    npmAuthToken: abc\n",
		"npmAuthIdent: \"me:abc\"\n",
		"npmAuthToken: ${TOKEN:-abc}\n",
		"npmAuthToken:\n  abc\n",
		"password: |\n  abc\n",
		"password = 123456\n",
		`"//registry.test/:_authToken" "abc"`,
		"[registry]\ntoken = \"\"\"\nabc\"\"\"\n",
		"[env]\nAPI_KEY = { value = \"abc\" }\n",
		`{"name":"x","config":{"apiKey":"abc"}}`,
		"module.exports = { secrets: ['abc'] }",
		"BUNDLE_GEMS__EXAMPLE__ORG: \"me:abc\"\n",
		":sources:\n- https://me:abc@gems.example/\n",
		"MAVEN_OPTS=\"-Dhttps.proxyPassword=abc\"\n",
		"# ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8\n",
	} {
		if !holdsSecret(text) {
			t.Errorf("no credential was found in %q", text)
		}
	}
}

func TestRulesAboutCredentialsAreNone(t *testing.T) {
	for _, text := range []string{
		"",
		"line-length = 100\n[lint]\nignore = [\"S105\"] # hardcoded-password\n",
		`{"rules": {"sort-keys": "off", "key-spacing": ["error", {}], "no-secrets/no-secrets": 2}}`,
		`{"keywords": ["a"], "author": "me", "dependencies": {"jsonwebtoken": "^9.0.2", "auth": "workspace:*"}}`,
		"//registry.test/:_authToken=${NPM_TOKEN}\nalways-auth=true\n",
		"[registry]\nglobal-credential-providers = [\"cargo:token\"]\n",
		"token =\nname = x\n",
		"password = \"\"\nname = \"x\"\n",
		"AlignAfterOpenBracket: Align\nSpaceAfterTemplateKeyword: false\n",
		"rules:\n  key-duplicates: enable\n  key-ordering: disable\n",
		"BUNDLE_PATH: \"vendor/bundle\"\nBUNDLE_BUILD__PG: \"--with-pg-config=/usr/bin/pg_config\"\n",
		"[workspace.dependencies]\nsecret = { path = \"secret\" }\nkey = { workspace = true }\n",
	} {
		if holdsSecret(text) {
			t.Errorf("a credential was found in %q", text)
		}
	}
}
