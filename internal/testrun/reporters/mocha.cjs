// Reports Mocha's results. Mocha takes only one reporter, which is the project's to choose.
'use strict'
const { EventEmitter } = require('events')
const { openResults, describeError } = require('./results.cjs')

function report(runner) {
  const write = openResults('mocha')
  const writeTest = (test, outcome, text) => write({ file: test.file, name: test.titlePath().join(' > '), outcome, text })
  runner.on('pass', (test) => writeTest(test, 'passed'))
  runner.on('pending', (test) => writeTest(test, 'skipped'))
  runner.on('fail', (test, error) => {
    if (test.type === 'test') writeTest(test, 'failed', describeError(error))
    // A hook that fails takes the rest of its suite with it.
    else write({ file: test.file, gap: 'ended_early', text: describeError(error) })
  })
  runner.once('end', () => {
    if (runner.failures > 0 && runner.suite.bail()) write({ gap: 'ended_early', text: 'it stopped at a failure' })
    write({ end: true })
  })
}

// hasLoadedTests is false in a process that only starts another with more of Node's flags.
function hasLoadedTests() {
  return Object.keys(require.cache).some((file) => /[\\/]mocha[\\/]lib[\\/]cli[\\/]run\.c?js$/.test(file))
}

// watch waits for the event with which Mocha's runner starts.
exports.watch = function () {
  const emit = EventEmitter.prototype.emit
  let hasStarted = false
  EventEmitter.prototype.emit = function (name) {
    if (!hasStarted && name === 'start' && this.suite && this.constructor.name.endsWith('Runner')) {
      hasStarted = true
      delete process.env.EXARCH_TEST_REPORTS
      report(this)
    }
    return emit.apply(this, arguments)
  }
  process.once('exit', (status) => {
    if (hasStarted || status === 0 || !hasLoadedTests()) return
    const write = openResults('mocha')
    write({ gap: 'not_loaded', text: 'it failed before any test ran' })
    write({ end: true })
  })
}
