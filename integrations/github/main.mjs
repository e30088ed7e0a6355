// The GitHub Action: it runs a task or a review, and posts the report.
//
// It starts no shell on an event's text. The task goes to exarch in a file, and the issue on standard input, which
// the model is told is data.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

import * as github from './github.mjs'

// Only people who may write can cause these events, or else, as for a fork's pull request, the job has no secrets.
const safeEvents = ['push', 'pull_request', 'schedule', 'workflow_dispatch', 'repository_dispatch', 'merge_group']

const folder = mkdtempSync(join(process.env.RUNNER_TEMP ?? tmpdir(), 'exarch-'))

// The tokens of the job stay with this script.
function childEnv() {
  const isTheJobs = (name) => /^(INPUT_|ACTIONS_|GITHUB_TOKEN$|GH_TOKEN$)/.test(name)
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !isTheJobs(name)))
}

// Runs a program, and copies its standard error to the log.
async function run(program, args, stdin = '') {
  const child = spawn(program, args, { env: childEnv() })
  const result = { stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text) => (result.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text) => {
    result.stderr = (result.stderr + text).slice(-2000)
    process.stdout.write(text)
  })
  child.stdin.on('error', () => {}).end(stdin) // a program may end before it reads
  const [status] = await once(child, 'close')
  return { ...result, status: status ?? 1 }
}

async function findExarch() {
  try {
    await run('exarch', ['--version'])
    return 'exarch'
  } catch (error) {
    if (error.code !== 'ENOENT') throw error
  }
  const installer = fileURLToPath(new URL('../../install.sh', import.meta.url))
  const installed = await run('sh', [installer, github.input('release'), folder])
  if (installed.status !== 0) throw new Error(`exarch could not be installed: ${installed.stderr}`)
  return join(folder, 'bin', 'exarch')
}

function extraArgs() {
  const lines = github.input('args').split('\n')
  return lines.map((line) => line.trim()).filter(Boolean)
}

// Returns what follows the trigger, or null if the event's text does not start with it.
function triggeredText(event) {
  const text = ((event.comment ?? event.review ?? event.issue)?.body ?? '').trim()
  const [first] = text.split(/\s/, 1)
  return first === (github.input('trigger') || '/exarch') ? text.slice(first.length).trim() : null
}

// Returns why the event is not one to act on, or "".
async function whySkipped(event, mode) {
  const isComment = Boolean(event.comment ?? event.review)
  const needsTrigger = isComment || (mode === 'task' && event.issue && !github.input('prompt'))
  if (needsTrigger && triggeredText(event) === null) return 'the text does not start with the trigger'
  if (!safeEvents.includes(event.name) && !(await github.mayWrite(event.sender?.login ?? ''))) {
    return 'only someone who may write to the repository can start exarch'
  }
  return ''
}

// Puts text in a fence that it cannot close, so that it mentions nobody and loads no image.
function fenced(text) {
  const longest = (text.match(/`+/g) ?? []).reduce((most, ticks) => Math.max(most, ticks.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}\n${text.trim()}\n${fence}`
}

async function runTask(exarch, event) {
  const task = [github.input('prompt'), triggeredText(event)].filter(Boolean).join('\n\n')
  if (!task) throw new Error('there is no task; set the input `prompt`, or write one after the trigger')
  const file = join(folder, 'task.md')
  writeFileSync(file, task)
  const subject = event.issue ?? event.pull_request
  const about = subject ? `#${subject.number}: ${subject.title}\n\n${subject.body ?? ''}` : ''

  const args = ['--trust', '--output-format', 'json', '--wait-for-input', '--file', file, ...extraArgs()]
  const ran = await run(exarch, args, about)
  const result = ran.stdout ? JSON.parse(ran.stdout) : { error: ran.stderr }
  if (!result.session_id) return { status: ran.status, report: `exarch could not start.\n\n${fenced(result.error)}` }

  github.setOutput('session-id', result.session_id)
  github.setOutput('result', typeof result.result === 'string' ? result.result : JSON.stringify(result.result))
  const reported = await run(exarch, ['report', result.session_id])
  if (reported.status !== 0) throw new Error(`the report could not be made: ${reported.stderr}`)
  return { status: ran.status, report: reported.stdout }
}

async function baseOf(event) {
  if (github.input('base')) return github.input('base')
  const pull = event.issue?.pull_request ? await github.api(`pulls/${event.issue.number}`) : event.pull_request
  if (!pull) throw new Error('the event has no pull request; set the input `base` to the revision to compare with')
  return pull.base.sha
}

async function runReview(exarch, event) {
  const ran = await run(exarch, ['review', '--trust', ...extraArgs(), '--', await baseOf(event)])
  const heading = ran.status === 0 ? 'Review by exarch' : 'The review by exarch did not come to its end'
  const text = ran.status === 0 ? ran.stdout : `${ran.stdout}\n${ran.stderr}`
  return { status: ran.status, report: `### ${heading}\n\n${fenced(text)}` }
}

async function main() {
  const mode = github.input('mode') || 'task'
  if (mode !== 'task' && mode !== 'review') throw new Error(`the input \`mode\` is "${mode}"; choose task or review`)
  const event = github.readEvent()
  const skipped = await whySkipped(event, mode)
  if (skipped) {
    console.log(`Nothing was run: ${skipped}.`)
    github.setOutput('status', 'skipped')
    return 0
  }

  const work = mode === 'task' ? runTask : runReview
  const { status, report } = await github.withoutCommands(async () => work(await findExarch(), event))
  const file = join(folder, 'report.md')
  writeFileSync(file, report)
  github.setOutput('status', status)
  github.setOutput('report-file', file)
  github.addToSummary(report)
  const number = (event.issue ?? event.pull_request)?.number
  if (number && github.input('comment') !== 'false') await github.postComment(number, report)
  return status
}

try {
  process.exitCode = await main()
} catch (error) {
  github.logError(error.message)
  process.exitCode = 1
}
