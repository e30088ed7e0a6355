// Every Node program of the run loads this first. If it is a test runner, it gets a reporter beside its own.
// The runners' flags for that would replace the reporters that the project has chosen.
'use strict'

function findReporter() {
  const script = process.argv[1] || ''
  if (process.env.NODE_TEST_CONTEXT) return () => require('./nodetest.cjs').watchFile()
  if (process.execArgv.includes('--test')) return () => require('./nodetest.cjs').watchRunner()
  if (/[\\/]vitest(\.mjs)?$/.test(script)) return () => require('./vitest.cjs').watch(script)
  if (/[\\/](_?mocha(\.js)?|mocha[\\/]lib[\\/]cli[\\/]cli\.c?js)$/.test(script)) {
    return () => require('./mocha.cjs').watch()
  }
  if (/[\\/](jest(\.js)?|(react-scripts|craco)[\\/].*[\\/]test\.js)$/.test(script)) {
    return () => require('./jest.cjs').watch()
  }
}

try {
  const start = process.env.EXARCH_TEST_REPORTS && findReporter()
  if (start && require('worker_threads').isMainThread) start()
} catch (_) {
  // A runner that has changed past recognition still runs its tests. It only gives no results.
}
