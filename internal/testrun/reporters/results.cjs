// The file that one run of a JavaScript runner reports to, in the lines that reporters.go reads.
'use strict'
const { appendFileSync } = require('fs')
const path = require('path')

// This is read now, since node.cjs takes the variable away before the tests start.
const directory = process.env.EXARCH_TEST_REPORTS

// openResults returns a function that writes one line.
exports.openResults = function (runner) {
  const file = path.join(directory, `${Date.now()}000-${process.pid}.jsonl`)
  function write(line) {
    try {
      appendFileSync(file, JSON.stringify(line) + '\n')
    } catch (_) {
      // The tests matter more than their report, which will be seen to lack its end.
    }
  }
  write({ runner })
  return write
}

exports.describeError = function (error) {
  if (!error || !error.stack) return String((error && error.message) || error)
  const stack = String(error.stack)
  return stack.includes(error.message) ? stack : `${error.message}\n${stack}`
}
