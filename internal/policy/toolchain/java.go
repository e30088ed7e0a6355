package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/registry"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// mavenHome is what Maven takes for the user's home, below the project's cache.
// Before version 3.9 no variable can say where its settings are, and it stops if it cannot read them.
const mavenHome = "maven-home"

// copyJavaSettings gives Maven and Gradle the user's settings, without their credentials.
func (t *Toolchains) copyJavaSettings(root *os.Root, stack grant.Stack) {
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
	if local := t.home(".m2/repository"); allows(stack, grant.Read, local) && t.hasOldMaven() {
		const settings = mavenHome + "/.m2/settings.xml"
		files[settings] = registry.WithLocalRepository(files[settings], local)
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

// hasOldMaven reports whether the user's Maven is from before 3.9, which was the first with a transport of its own.
func (t *Toolchains) hasOldMaven() bool {
	program := t.lookPath("mvn")
	if program == "" {
		return false
	}
	home := filepath.Dir(filepath.Dir(grant.RealPath(program)))
	has := func(library string) bool { return len(state.Glob(home, "lib/maven-resolver-"+library+"*.jar")) > 0 }
	return has("transport-wagon") && !has("transport-file")
}
