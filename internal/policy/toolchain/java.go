package toolchain

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// mavenHome is what Maven takes for the user's home, below the project's cache.
// Before version 3.9 no variable can say where its settings are, and it stops if it cannot read them.
const mavenHome = "maven-home"

// javaEnviron gives Maven and Gradle the user's settings, in a cache directory and without their credentials.
func (t *Toolchains) javaEnviron(set map[string]string, cache string) {
	once, _ := t.javaHomes.LoadOrStore(cache, new(sync.Once))
	once.(*sync.Once).Do(func() { t.copyJavaSettings(cache) })
	set["MAVEN_OPTS"] += " -Duser.home=" + cache + "/" + mavenHome
}

func (t *Toolchains) copyJavaSettings(cache string) {
	root, err := makeRoot(cache)
	if err != nil {
		return
	}
	defer root.Close()
	root.Mkdir(mavenHome, 0o700)
	const copiedScript = "gradle/init.d/users-"
	for _, old := range state.Glob(cache, copiedScript+"*") {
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
			replace(root, name, func(temp string) error { return root.WriteFile(temp, []byte(text), 0o600) })
		}
	}
}
