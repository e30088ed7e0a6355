// What the action needs of the runner and of GitHub's API.

import { randomUUID } from 'node:crypto'
import { appendFileSync, readFileSync } from 'node:fs'

const env = process.env

// GitHub refuses a comment of more than 65,536 characters.
const maxComment = 65000

export function input(name) {
  return (env[`INPUT_${name.toUpperCase()}`] ?? '').trim()
}

export function readEvent() {
  return { name: env.GITHUB_EVENT_NAME, ...JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) }
}

// The delimiter is random, so that no text can end its value early and set another.
export function setOutput(name, value) {
  const end = randomUUID()
  appendFileSync(env.GITHUB_OUTPUT, `${name}<<${end}\n${value}\n${end}\n`)
}

export function addToSummary(markdown) {
  appendFileSync(env.GITHUB_STEP_SUMMARY, `${markdown}\n`)
}

export function logError(text) {
  console.log(`::error::${text.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A')}`)
}

// The runner obeys lines of the log that start with "::". While work runs, it takes them for text.
export async function withoutCommands(work) {
  const resume = randomUUID()
  console.log(`::stop-commands::${resume}`)
  try {
    return await work()
  } finally {
    console.log(`\n::${resume}::`)
  }
}

// Sends a request about this repository. With a body, it is a POST.
export async function api(path, body) {
  const response = await fetch(`${env.GITHUB_API_URL}/repos/${env.GITHUB_REPOSITORY}/${path}`, {
    method: body ? 'POST' : 'GET',
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
    headers: {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${input('github-token')}`,
      'content-type': 'application/json',
      'user-agent': 'exarch-action',
    },
  })
  if (!response.ok) {
    const message = `GitHub answered ${response.status} for ${path}; check the job's permissions`
    throw Object.assign(new Error(message), { status: response.status })
  }
  return response.json()
}

export async function mayWrite(login) {
  try {
    const { permission } = await api(`collaborators/${encodeURIComponent(login)}/permission`)
    return permission === 'admin' || permission === 'write'
  } catch (error) {
    if (error.status === 404) return false
    throw error
  }
}

// A report that is too long is left out whole, since a cut could open a fence and let its text out.
export async function postComment(number, markdown) {
  const run = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`
  const text = markdown.length > maxComment ? 'The report is too long for a comment. It is in the run’s summary.' : markdown
  await api(`issues/${number}/comments`, { body: `${text}\n\n[The run](${run})` })
}
