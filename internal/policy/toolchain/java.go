package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// mavenHome is what Maven takes for the user's home, below the project's cache.
// Before version 3.9 no variable can say where its settings are, and it stops if it cannot read them.
const mavenHome = "maven-home"

// copyJavaSettings gives Maven and Gradle the user's settings, without their credentials.
func (t *Toolchains) copyJavaSettings(root *os.Root) {
	root.Mkdir(mavenHome, 0o700)
	const copiedScript = "gradle/init.d/users-"
	for _, old := range state.Glob(root.Name(), copiedScript+"*") {
		root.Remove(filepath.Join(filepath.Dir(copiedScript), filepath.Base(old)))
	}

	read := func(path string) string {
		if !t.isUsers(path) {
			return ""
		}
		return readSmall(path)
	}
	gradle := cmp.Or(t.getenv("GRADLE_USER_HOME"), t.home(".gradle"))
	files := map[string]string{
		"gradle/gradle.properties": registry.GradleProperties(read(gradle+"/gradle.properties"), secret.IsCredential),
	}
	for _, name := range []string{".m2/settings.xml", ".m2/toolchains.xml"} {
		files[mavenHome+"/"+name] = registry.MavenSettings(read(t.home(name)), secret.IsCredential)
	}
	for _, script := range registry.GradleScripts(gradle) {
		files[copiedScript+filepath.Base(script)] = registry.GradleScript(read(script), secret.IsCredential)
	}
	for name, text := range files {
		if strings.TrimSpace(text) == "" {
			root.Remove(name)
		} else {
			textEntry(name, text).write(root)
		}
	}
}
