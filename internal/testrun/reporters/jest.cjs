// A reporter for Jest, and what adds it to the project's configuration.
'use strict'
const Module = require('module')
const { openResults, describeError } = require('./results.cjs')

const outcomes = { passed: 'passed', failed: 'failed' }

class Reporter {
  onRunStart() {
    this.write = openResults('jest')
    this.files = 0
  }

  onTestResult(_test, result) {
    const file = result.testFilePath
    this.files++
    if (result.testExecError) {
      const gap = result.testResults.length > 0 ? 'unexplained' : 'not_loaded'
      this.write({ file, gap, text: result.failureMessage || describeError(result.testExecError) })
    }
    for (const test of result.testResults) {
      const name = [...test.ancestorTitles, test.title].join(' > ')
      const outcome = test.failing && test.status === 'passed' ? 'skipped' : outcomes[test.status] || 'skipped'
      this.write({ file, name, outcome, text: test.failureMessages.join('\n') })
    }
  }

  onRunComplete(_contexts, results) {
    if (results.wasInterrupted || this.files < results.numTotalTestSuites) {
      this.write({ gap: 'ended_early', text: 'some files of tests did not run' })
    }
    this.write({ end: true })
  }
}

function withReporter(configs) {
  const reporters = configs.globalConfig.reporters || [['default', {}]]
  const globalConfig = Object.freeze({ ...configs.globalConfig, reporters: [...reporters, [__filename, {}]] })
  return { ...configs, globalConfig }
}

Reporter.watch = function () {
  delete process.env.EXARCH_TEST_REPORTS
  const load = Module._load
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments)
    if (request !== 'jest-config' || !parent || !/@jest[\\/]core[\\/]/.test(parent.filename)) return loaded
    const readConfigs = async (...args) => withReporter(await loaded.readConfigs(...args))
    return { ...loaded, __esModule: true, readConfigs }
  }
}

module.exports = Reporter
