// Reports the results of node --test. A --test-reporter flag would clash with those in the project's own command.
'use strict'
const path = require('path')
const { Readable } = require('stream')
const { openResults, describeError } = require('./results.cjs')

class Reporter {
  constructor() {
    this.write = openResults('node:test')
    this.titles = []
  }

  // hear takes the events that are documented for reporters. They come in order, one file after another.
  hear({ type, data }) {
    if (type === 'test:start') {
      this.titles.length = data.nesting
      this.titles.push(data.name)
    }
    if (type === 'test:pass' || type === 'test:fail') this.report(data, type === 'test:fail')
  }

  report(test, failed) {
    const details = test.details || {}
    const error = details.error || {}
    const file = test.file && test.file.replace(/^file:\/\//, '')
    const text = failed ? describeError(error.cause || error) : ''
    const name = [...this.titles.slice(0, test.nesting), test.name].join(' > ')
    // A file stands for itself if it has no tests, or if its process failed in some other way.
    const isFile = test.nesting === 0 && file && path.resolve(test.name) === file
    const isExcused = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false)

    if (isFile && failed) {
      this.write({ file, gap: 'not_loaded', text })
    } else if (details.type === 'suite' && !test.skip) {
      if (failed && error.failureType !== 'subtestsFailed') this.write({ file, gap: 'unexplained', text })
    } else {
      const outcome = failed ? 'failed' : 'passed'
      this.write({ file, name: isFile ? '' : name, outcome: isExcused ? 'skipped' : outcome, text })
    }
  }
}

// watchRunner listens to the stream of events in the process that starts the files of tests.
exports.watchRunner = function () {
  const push = Readable.prototype.push
  let reporter
  let events
  Readable.prototype.push = function (event) {
    if (!events && this.constructor.name === 'TestsStream') {
      events = this
      reporter = new Reporter()
    }
    if (this === events && event) reporter.hear(event)
    if (this === events && !event) reporter.write({ end: true })
    return push.apply(this, arguments)
  }
}

// isForcedExit tells the exit that --test-force-exit makes, once the tests are done, from one in the project's code.
function isForcedExit() {
  return /at process\.exit .*\n.*node:internal\/test_runner\//.test(new Error().stack)
}

// watchFile notices a file of tests that is cut short. Node forgets the tests that had yet to run,
// and even takes process.exit(0) for a pass.
exports.watchFile = function () {
  delete process.env.EXARCH_TEST_REPORTS
  const write = openResults('node:test')
  let drained = false
  process.once('beforeExit', () => {
    drained = true
  })
  process.once('exit', () => {
    if (!drained && !isForcedExit()) {
      write({ file: process.argv[1], gap: 'ended_early', text: 'it exited before its tests had finished' })
    }
    write({ end: true })
  })
}
