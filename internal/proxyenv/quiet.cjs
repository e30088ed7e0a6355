// Some versions of Node warn, in each process and each worker, that their support for a proxy is experimental.
// The option that would silence that one warning stops older versions from starting.
const code = 'UNDICI-EHPA'

const printers = process.listeners('warning')
process.removeAllListeners('warning')
for (const print of printers) {
  process.on('warning', warning => warning.code === code || print(warning))
}

// A worker warns before it loads any script, so its warning is dropped as it arrives.
process.on('worker', ({ stderr }) => {
  const push = stderr.push.bind(stderr)
  stderr.push = (chunk, encoding) => {
    const isWarning = typeof chunk === 'string' && chunk.startsWith('(') && chunk.includes(`) [${code}] `)
    return push(isWarning ? '' : chunk, encoding)
  }
})
