package registry

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// mavenPattern matches a repository's files: GROUP/ARTIFACT/VERSION/ARTIFACT-VERSION…, and their lists.
var mavenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(maven-metadata\.xml|archetype-catalog\.xml|\.meta/prefixes\.txt)(\.\w+)?$`)
})

func isMavenPath(rest string) bool {
	parts := strings.Split(rest, "/")
	if n := len(parts); n >= 4 && strings.HasPrefix(parts[n-1], parts[n-3]+"-") {
		return true
	}
	return mavenPattern().MatchString(rest)
}

// addMaven adds a repository. At the root of a host, only what is laid out as Maven does is its own.
func (r *reader) addMaven(address, source string, stored *credential) {
	found := parse(maven, address, source)
	if found == nil {
		return
	}
	found.credential = cmp.Or(stored, found.credential)
	if strings.Trim(found.url.Path, "/") == "" {
		found.shape = isMavenPath
	}
	r.add(found)
}

// mavenSettings returns the user's settings and then those of their installation.
func (r *reader) mavenSettings() []*element {
	files := []string{r.home(".m2/settings.xml")}
	if home := r.installation("mvn"); home != "" {
		files = append(files, home+"/conf/settings.xml", home+"/libexec/conf/settings.xml")
	}
	var settings []*element
	for _, file := range files {
		if text := r.read(file); text != "" {
			settings = append(settings, parseXML(text))
		}
	}
	return settings
}

// repositoriesIn lists the mirrors and repositories of Maven's settings or of a project.
func repositoriesIn(root *element) []*element {
	found := root.all("mirrors/mirror")
	for _, holder := range append(root.all("profiles/profile"), root) {
		found = append(found, holder.all("repositories/repository")...)
		found = append(found, holder.all("pluginRepositories/pluginRepository")...)
	}
	return slices.DeleteFunc(found, func(e *element) bool { return e.text("blocked") == "true" })
}

// withProperties puts the properties of Maven's settings, or of a project, into a text.
func withProperties(text string, root *element) string {
	for _, properties := range append(root.all("properties"), root.all("profiles/profile/properties")...) {
		for _, property := range properties.Children {
			if len(text) < maxAddress {
				text = strings.ReplaceAll(text, "${"+property.XMLName.Local+"}", strings.TrimSpace(property.Text))
			}
		}
	}
	return text
}

// maxAddress stops properties that refer to one another from growing without end.
const maxAddress = 1000

func (r *reader) maven() {
	all := r.mavenSettings()
	for _, settings := range all {
		for _, repository := range repositoriesIn(settings) {
			address := r.expand(withProperties(repository.text("url"), settings))
			r.addMaven(address, "Maven's settings", r.mavenServer(all, repository.text("id")))
		}
	}
	r.addMaven(r.Getenv("MVNW_REPOURL"), "$MVNW_REPOURL",
		basic("$MVNW_PASSWORD", r.Getenv("MVNW_USERNAME"), r.Getenv("MVNW_PASSWORD")))
}

// mavenServer returns the credential that the settings have for a repository's id, or nil.
func (r *reader) mavenServer(all []*element, id string) *credential {
	source := "the server " + id + " in Maven's settings"
	for _, settings := range all {
		for _, server := range settings.all("servers/server") {
			if server.text("id") != id {
				continue
			}
			if password := r.mavenPassword(r.expand(server.text("password"))); password != "" {
				return basic(source, r.expand(server.text("username")), password)
			}
			for _, header := range server.all("configuration/httpHeaders/property") {
				if name := header.text("name"); isSecretName(name) {
					return verbatim(source, name, r.expand(header.text("value")))
				}
			}
		}
	}
	return nil
}

// mavenPassword decrypts a password that `mvn --encrypt-password` made. It returns any other as it is.
func (r *reader) mavenPassword(password string) string {
	if !strings.Contains(password, "{") {
		return password
	}
	security := parseXML(r.read(r.home(".m2/settings-security.xml")))
	if moved := security.text("relocation"); moved != "" {
		security = parseXML(r.read(moved))
	}
	master := decryptMaven(security.text("master"), "settings.security")
	return cmp.Or(decryptMaven(password, master), password)
}

// decryptMaven opens {BASE64} of a salt, the length of some filler, AES-CBC text and the filler. It may return "".
func decryptMaven(text, password string) string {
	const saltSize = 8
	_, text, _ = strings.Cut(text, "{")
	text, _, _ = strings.Cut(text, "}")
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) <= saltSize {
		return ""
	}
	size := len(data) - saltSize - 1 - int(data[saltSize])
	if size <= 0 || size%aes.BlockSize != 0 {
		return ""
	}
	keyAndIV := sha256.Sum256(append([]byte(password), data[:saltSize]...))
	block, _ := aes.NewCipher(keyAndIV[:aes.BlockSize])
	plain := data[saltSize+1:][:size]
	cipher.NewCBCDecrypter(block, keyAndIV[aes.BlockSize:]).CryptBlocks(plain, plain)
	padding := int(plain[size-1])
	if padding > aes.BlockSize {
		return ""
	}
	return string(plain[:size-padding])
}

// projectsMaven finds the repositories of a project whose ids are those of servers in the user's settings.
func (r *reader) projectsMaven(dir string) {
	text := r.ReadAny(filepath.Join(dir, "pom.xml"))
	if !strings.Contains(text, "epository>") {
		return
	}
	project := parseXML(text)
	settings := r.mavenSettings()
	for _, repository := range repositoriesIn(project) {
		address := r.expandAddress(withProperties(repository.text("url"), project))
		r.addMaven(address, "", r.mavenServer(settings, repository.text("id")))
	}
}
