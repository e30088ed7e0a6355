package grant

// A manager is a toolchain manager: where it keeps programs and what they need. Its name is a selector.
type manager struct {
	name     string
	variable string // names its root; the defaults count as well
	defaults string // roots, separated by spaces, as [Frame.Expand] takes them
	// parts, if any, are all that is taken from a root, because a token may lie beside them.
	parts string
}

// gemParts are all of a directory of gems but the key for publishing, which is beside them if that is ~/.gem.
const gemParts = "bin build_info bundler cache extensions gems plugins specifications"

var managers = []manager{
	{
		name:     "homebrew",
		variable: "HOMEBREW_PREFIX",
		defaults: "/opt/homebrew /home/linuxbrew/.linuxbrew ~/.linuxbrew /usr/local/Homebrew /usr/local/Cellar",
	},
	{name: "macports", defaults: "/opt/local"},
	{name: "nix", variable: "NIX_STORE_DIR", defaults: "/nix/store"},
	{name: "pkgsrc", defaults: "/usr/pkg /opt/pkg ~/pkg/bin"},
	{name: "rustup", variable: "RUSTUP_HOME", defaults: "~/.rustup /usr/local/rustup"},
	{name: "cargo", variable: "CARGO_HOME", defaults: "~/.cargo /usr/local/cargo", parts: "bin registry"},
	{name: "go", variable: "GOROOT", defaults: "/usr/local/go ~/sdk"},
	{name: "go", variable: "GOPATH", defaults: "~/go", parts: "bin pkg/mod"},
	{name: "go", variable: "GOBIN"},
	{name: "go", variable: "GOMODCACHE"},
	{name: "nvm", variable: "NVM_DIR", defaults: "~/.nvm CONFIG/nvm", parts: "versions"},
	{name: "fnm", variable: "FNM_DIR", defaults: "~/.fnm DATA/fnm"},
	{name: "volta", variable: "VOLTA_HOME", defaults: "~/.volta"},
	{name: "pnpm", variable: "PNPM_HOME", defaults: "DATA/pnpm ~/Library/pnpm"},
	{name: "npm", variable: "NPM_CONFIG_PREFIX", defaults: "~/.npm-global ~/.npm-packages", parts: "bin lib"},
	{name: "npm", defaults: "~/.node_modules ~/.node_libraries CONFIG/yarn/global ~/.yarn/bin ~/.yarn/releases"},
	{name: "bun", variable: "BUN_INSTALL", defaults: "~/.bun", parts: "bin install/global"},
	{name: "deno", variable: "DENO_INSTALL", defaults: "~/.deno", parts: "bin"},
	{name: "python", variable: "PYTHONUSERBASE", defaults: "~/.local ~/Library/Python/*", parts: "lib lib64 include"},
	{name: "python", defaults: "~/.rye/py ~/.rye/self ~/.rye/tools ~/.pixi/envs ~/.pixi/bin"},
	{name: "pyenv", variable: "PYENV_ROOT", defaults: "~/.pyenv"},
	{name: "uv", variable: "UV_PYTHON_INSTALL_DIR", defaults: "DATA/uv/python"},
	{name: "uv", variable: "UV_TOOL_DIR", defaults: "DATA/uv/tools"},
	{name: "pipx", variable: "PIPX_HOME", defaults: "DATA/pipx ~/.local/pipx", parts: "venvs shared"},
	{
		name:     "poetry",
		variable: "POETRY_HOME",
		defaults: "DATA/pypoetry CACHE/pypoetry",
		parts:    "bin venv virtualenvs python",
	},
	{name: "pdm", variable: "PDM_HOME", defaults: "DATA/pdm", parts: "venv venvs python"},
	{name: "pipenv", variable: "WORKON_HOME", defaults: "DATA/virtualenvs"},
	{name: "hatch", variable: "HATCH_DATA_DIR", defaults: "DATA/hatch", parts: "env pythons"},
	{name: "virtualenvwrapper", variable: "WORKON_HOME", defaults: "~/.virtualenvs"},
	{
		name:     "conda",
		variable: "CONDA_PREFIX",
		defaults: "~/miniconda3 ~/anaconda3 ~/miniforge3 ~/mambaforge ~/micromamba ~/.conda /opt/conda",
		parts:    "bin condabin envs include lib libexec share ssl",
	},
	{name: "rbenv", variable: "RBENV_ROOT", defaults: "~/.rbenv"},
	{name: "ruby", variable: "RUBY_ROOT", defaults: "~/.rubies ~/.rvm/rubies ~/.rvm/gems ~/.rvm/wrappers"},
	{name: "ruby", variable: "GEM_HOME", defaults: "~/.gem/ruby/* DATA/gem/ruby/* /var/lib/gems/*", parts: gemParts},
	{name: "ruby", variable: "GEM_PATH", parts: gemParts},
	{name: "ruby", variable: "BUNDLE_PATH", parts: "ruby"},
	{name: "ghcup", defaults: "~/.ghcup DATA/ghcup"},
	{name: "cabal", variable: "CABAL_DIR", defaults: "~/.cabal ~/.local/state/cabal", parts: "bin store packages"},
	{name: "stack", variable: "STACK_ROOT", defaults: "~/.stack", parts: "programs snapshots"},
	{name: "opam", variable: "OPAMROOT", defaults: "~/.opam"},
	{name: "elan", variable: "ELAN_HOME", defaults: "~/.elan"},
	{name: "juliaup", variable: "JULIAUP_DEPOT_PATH", defaults: "~/.juliaup ~/.julia", parts: "bin juliaup"},
	{name: "sdkman", variable: "SDKMAN_DIR", defaults: "~/.sdkman", parts: "candidates"},
	{name: "jdk", variable: "JAVA_HOME", defaults: "/usr/lib/jvm ~/.jdks /Library/Java/JavaVirtualMachines"},
	{name: "jdk", defaults: "~/.jenv/versions ~/.jenv/libexec ~/.jabba/jdk ~/Android/Sdk ~/Library/Android/sdk"},
	{name: "asdf", variable: "ASDF_DATA_DIR", defaults: "~/.asdf ~/.tool-versions"},
	{name: "mise", variable: "MISE_DATA_DIR", defaults: "DATA/mise"},
	{
		name:     "dotnet",
		variable: "DOTNET_ROOT",
		defaults: "~/.dotnet /usr/share/dotnet",
		parts:    "dotnet host packs sdk sdk-manifests shared templates tools",
	},
	{name: "coursier", variable: "COURSIER_BIN_DIR", defaults: "DATA/coursier/bin CACHE/coursier"},
	{
		name:     "texlive",
		variable: "TEXLIVE_INSTALL_PREFIX",
		defaults: "/usr/local/texlive ~/texlive ~/.TinyTeX /Library/TeX",
	},
	{name: "scoop", variable: "SCOOP", defaults: "~/scoop", parts: "apps shims"},
	{name: "chocolatey", variable: "ChocolateyInstall", defaults: "C:/ProgramData/chocolatey", parts: "bin lib"},
	{name: "winget", defaults: "~/AppData/Local/Microsoft/WinGet", parts: "Links Packages"},
}
