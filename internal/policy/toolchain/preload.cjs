// Node loads this first in exarch's sandbox, in projects that use pnpm or Yarn. It leaves other programs alone.
const fs = require('fs')
const path = require('path')

const { usersStore, copies } = SETTINGS
const program = path.basename(process.argv[1] || '')
const words = [program, ...process.argv.slice(2)]

if (/^(yarn|corepack)/.test(program)) giveYarnCopies()
if (/^(pn$|pnpm|corepack)/.test(program) && words.some(changesPackages)) lendPnpmTheStore()

// Yarn reads its settings, and npm's, in every directory above a project, and stops at a file that it cannot read.
// Those with a token are withheld, so it is given copies without one.
function giveYarnCopies() {
  for (const [functions, name] of [[fs, 'readFile'], [fs, 'readFileSync'], [fs.promises, 'readFile']]) {
    const read = functions[name]
    functions[name] = (file, ...rest) => read(Object.hasOwn(copies, file) ? copies[file] : file, ...rest)
  }
}

function changesPackages(word) {
  return /^(i|install|add|rm|remove|un|uninstall|up|update|upgrade|ln|link|unlink|dedupe|prune|rebuild|fetch|patch.*)$/
    .test(word)
}

// pnpm notes its store in node_modules, and with any other it refuses to add a package, or installs everything again.
// Here it has a store of its own. Installed packages do not depend on the store, so the note can name ours while
// pnpm runs, and the user's afterwards.
function lendPnpmTheStore() {
  const own = path.join(__dirname, 'pnpm')
  const users = noteStore(own)
  if (users !== own) process.on('exit', () => noteStore(users || usersStore))
}

// noteStore changes the store in the nearest note, and returns the one that was there.
function noteStore(store) {
  const setting = /(storeDir['"]?: ['"]?)(.+?)(\/v\d+['",]*)$/m
  for (let dir = process.cwd(); dir !== path.dirname(dir); dir = path.dirname(dir)) {
    const file = path.join(dir, 'node_modules', '.modules.yaml')
    try {
      const text = fs.readFileSync(file, 'utf8')
      const [, , before] = text.match(setting)
      fs.writeFileSync(file, text.replace(setting, (_, name, __, version) => name + store + version))
      return before
    } catch {
      // There is none here, or the grant does not let it be changed.
    }
  }
}
