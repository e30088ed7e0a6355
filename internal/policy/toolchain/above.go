package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// inheritedFiles are what tools look for in each directory above a project, or in home. Most stop at one that they
// cannot read, and the others go on without a word. A name that ends in .* may have any of [formats], or none.
const inheritedFiles = `
	.editorconfig .ignore .rgignore .fdignore .gitignore .gitattributes .ripgreprc .shellcheckrc .yamllint.*
	.markdownlint.* .markdownlintrc .mdlrc .codespellrc typos.toml _typos.toml .typos.toml cspell.* .cspell.* .vale.ini
	.hadolint.* taplo.toml .taplo.toml dprint.* .dprint.* .sqlfluff .stylua.toml .luacheckrc .huskyrc justfile
	.tool-versions mise.toml .mise.toml mise.local.toml .config/mise.toml .config/mise/config.toml .sdkmanrc
	.python-version .node-version .nvmrc .ruby-version .ruby-gemset .java-version .go-version

	pyproject.toml setup.cfg tox.ini pytest.ini .pytest.ini pytest.toml conftest.py ruff.toml .ruff.toml uv.toml ty.toml
	poetry.toml hatch.toml Pipfile .flake8 .pycodestyle .pydocstyle .isort.cfg .pylintrc pylintrc mypy.ini .mypy.ini
	pyrightconfig.json .style.yapf .pydistutils.cfg .condarc .mambarc

	package.json .npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml lerna.json bunfig.toml .bunfig.toml deno.* .prettierrc.*
	prettier.config.* .prettierignore .eslintrc.* eslint.config.* .eslintignore biome.* .oxlintrc.json .stylelintrc.*
	tsconfig.json tsconfig.base.json jsconfig.json .babelrc.* babel.config.* .swcrc .browserslistrc browserslist
	.postcssrc.* postcss.config.* .mocharc.* .nycrc.* .c8rc.* .lintstagedrc.* .commitlintrc.* commitlint.config.*
	.puppeteerrc.* .jshintrc

	go.work go.work.sum go.mod .golangci.* staticcheck.conf revive.toml

	Cargo.toml .cargo/config.toml .cargo/config rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml rust-toolchain.*
	deny.toml .config/nextest.toml

	pom.xml .mvn/jvm.config .mvn/maven.config .mvn/extensions.xml .mavenrc lombok.config
	settings.gradle settings.gradle.kts .scalafmt.conf

	Gemfile .gemrc .rubocop.yml .standard.yml .rspec .irbrc .bundle/config

	.clang-format _clang-format .clang-tidy .clangd .cmake-format.* CPPLINT.cfg .indent.pro .astylerc .uncrustify.cfg
	.bazelrc .bazelversion .gdbinit
`

// formats are the extensions that a file of settings may have.
var formats = strings.Fields(".json .json5 .jsonc .yaml .yml .toml .ini .cfg .conf .js .cjs .mjs .ts .mts .cts .py")

// surroundings are the files that a project inherits from the directories above it, and from home.
type surroundings struct {
	files    []string // the nearest first
	packages []string // directories in which Node and uv look for what the project does not have
}

// lookAbove lists each directory above the project once, which is quicker than asking it for every name.
func (t *Toolchains) lookAbove() (found surroundings) {
	byFirstName := map[string][]string{}
	for name := range strings.FieldsSeq(inheritedFiles) {
		first, _, _ := strings.Cut(name, "/")
		byFirstName[first] = append(byFirstName[first], name)
	}

	for _, dir := range t.dirsAbove() {
		for _, name := range namesIn(dir) {
			if (name == "node_modules" || name == ".venv") && t.isInherited(dir, name) {
				found.packages = append(found.packages, filepath.Join(dir, name))
			}
			names := byFirstName[name]
			if byFirstName[name+".*"] != nil || byFirstName[withoutFormat(name)+".*"] != nil {
				names = []string{name}
			}
			for _, name := range names {
				if t.isInherited(dir, name) {
					found.files = append(found.files, filepath.Join(dir, name))
				}
			}
		}
	}
	return found
}

// dirsAbove lists the directories above the project, the nearest first, and then home if it is not one of them.
func (t *Toolchains) dirsAbove() (dirs []string) {
	for dir := t.frame.Project; dir != "" && filepath.Dir(dir) != dir; {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	if !slices.Contains(dirs, t.frame.Home) {
		dirs = append(dirs, t.frame.Home)
	}
	return dirs
}

// isInherited reports whether a name in a directory above the project is the user's file of that name. That directory
// may be an enclosing repository, or have been another session's project, so a link there counts only if it leads
// to a file of the same name, as one among the user's dotfiles would be.
func (t *Toolchains) isInherited(dir, name string) bool {
	path := filepath.Join(dir, name)
	if !t.isUsers(path) {
		return false
	}
	real := filepath.ToSlash(grant.RealPath(path))
	name = strings.TrimPrefix(name, ".")
	return dir == t.frame.Home || strings.HasSuffix(real, "/"+name) || strings.HasSuffix(real, "/."+name)
}

func withoutFormat(name string) string {
	if extension := filepath.Ext(name); slices.Contains(formats, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// namesIn returns the names in a directory, sorted.
func namesIn(dir string) []string {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	slices.Sort(names)
	return names
}
