package registry

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// MavenSettings returns a settings.xml without its credentials, its comments, which may hold old ones,
// and its proxies, which a confined program cannot reach. It is empty if the text is not XML.
func MavenSettings(text string, guess Guess) string {
	root := parseXML(text)
	if root == nil {
		return ""
	}
	root.Children = slices.DeleteFunc(root.Children, func(e *element) bool {
		return slices.Contains([]string{"servers", "proxies", "localRepository"}, e.XMLName.Local)
	})
	root.withholdSecrets(guess)
	return root.format()
}

func (e *element) format() string {
	out, _ := xml.MarshalIndent(e, "", "  ")
	return string(out) + "\n"
}

func (e *element) withholdSecrets(guess Guess) {
	e.XMLName.Space = ""
	e.Text = guess.withoutSecret(e.XMLName.Local, strings.TrimSpace(e.Text))
	for _, child := range e.Children {
		child.withholdSecrets(guess)
	}
}

const (
	usersRepository = "users-own"
	// A local repository has no checksums for what was installed there.
	usersPolicies = `<releases><checksumPolicy>ignore</checksumPolicy></releases>` +
		`<snapshots><checksumPolicy>ignore</checksumPolicy><updatePolicy>always</updatePolicy></snapshots>`
	usersProfile = `<profile><id>%[1]s</id><activation><activeByDefault>true</activeByDefault></activation>` +
		`<repositories><repository>%[2]s</repository></repositories>` +
		`<pluginRepositories><pluginRepository>%[2]s</pluginRepository></pluginRepositories></profile>`
)

// WithLocalRepository returns what [MavenSettings] did, with a directory from which to take what it has.
// Before version 3.9, Maven has no other way to read a second local repository.
func WithLocalRepository(settings, dir string) string {
	root := parseXML(cmp.Or(settings, "<settings/>"))
	for _, pattern := range root.all("mirrors/mirror/mirrorOf") {
		pattern.Text += ",!" + usersRepository
	}
	if root.all("profiles") == nil {
		root.Children = append(root.Children, parseXML("<profiles/>"))
	}
	var address strings.Builder
	xml.EscapeText(&address, []byte((&url.URL{Scheme: "file", Path: dir}).String()))
	repository := "<id>" + usersRepository + "</id><url>" + address.String() + "</url>" + usersPolicies
	profiles := root.all("profiles")[0]
	profiles.Children = append(profiles.Children, parseXML(fmt.Sprintf(usersProfile, usersRepository, repository)))
	root.trim()
	return root.format()
}

// trim drops the spaces between elements.
func (e *element) trim() {
	e.Text = strings.TrimSpace(e.Text)
	for _, child := range e.Children {
		child.trim()
	}
}
