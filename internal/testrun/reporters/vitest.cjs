// A reporter for Vitest, and what adds it to a run.
'use strict'
const fs = require('fs')
const path = require('path')
const { pathToFileURL } = require('url')
const { openResults, describeError } = require('./results.cjs')

function outcomeOf(task) {
  const state = task.result && task.result.state
  if (state === 'fail') return 'failed'
  if (state === 'pass') return task.fails ? 'skipped' : 'passed'
  return [state, task.mode].some((word) => word === 'skip' || word === 'todo') ? 'skipped' : undefined
}

function writeTask(write, file, task, titles) {
  const errors = (task.result && task.result.errors) || []
  const text = errors.map(describeError).join('\n')
  if (task.tasks) {
    // An error of a file or a suite is from loading it, or from one of its hooks.
    if (errors.length > 0) write({ file, gap: task.tasks.length > 0 ? 'unexplained' : 'not_loaded', text })
    else if (!outcomeOf(task)) write({ file, gap: 'ended_early', text: 'some of its tests did not finish' })
    for (const child of task.tasks) writeTask(write, file, child, [...titles, child.name])
    return
  }
  const name = titles.join(' > ')
  const outcome = outcomeOf(task)
  write(outcome ? { file, name, outcome, text } : { file, gap: 'ended_early', text: `${name} did not finish` })
}

function newReporter(vitest, planned) {
  const write = openResults('vitest')
  let finished = false
  // Vitest calls one of two methods at the end, or both, by its version.
  function finish() {
    if (finished) return
    finished = true
    const files = vitest.state.getFiles()
    for (const file of files) writeTask(write, file.filepath, file, file.projectName ? [file.projectName] : [])
    for (const error of vitest.state.getUnhandledErrors()) write({ gap: 'unexplained', text: describeError(error) })
    if (files.length < planned || vitest.isCancelling) write({ gap: 'ended_early', text: 'some tests did not run' })
    write({ end: true })
  }
  return { onFinished: finish, onTestRunEnd: finish }
}

// The sequencer, which puts the files in order, is the one public class that every run hands itself to.
function addReporter({ BaseSequencer }) {
  const sort = BaseSequencer.prototype.sort
  let added = false
  BaseSequencer.prototype.sort = function (files) {
    if (!added && this.ctx && Array.isArray(this.ctx.reporters)) {
      added = true
      this.ctx.reporters.push(newReporter(this.ctx, files.length))
    }
    return sort.apply(this, arguments)
  }
}

exports.watch = function (script) {
  delete process.env.EXARCH_TEST_REPORTS
  const api = path.join(path.dirname(fs.realpathSync(script)), 'dist', 'node.js')
  import(pathToFileURL(api).href).then(addReporter).catch(() => {})
}
