import assert from 'node:assert/strict'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'

import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'

import { newServer } from './server.ts'

async function call(name: string, args: Record<string, unknown>) {
  const [ours, theirs] = InMemoryTransport.createLinkedPair()
  await newServer().connect(theirs)
  const client = new Client({ name: 'test', version: '1.0.0' })
  await client.connect(ours)
  try {
    return await client.callTool({ name, arguments: args })
  } finally {
    await client.close()
  }
}

test('it finds the longest line', async (t) => {
  const folder = await mkdtemp(join(tmpdir(), 'SKILL-NAME-'))
  t.after(() => rm(folder, { recursive: true }))
  const path = join(folder, 'text')
  await writeFile(path, 'one\r\nthree\r\ntwo\r\n')
  const result = await call('longest-line', { path })
  assert.deepEqual(result.structuredContent, { line: 2, length: 5 })
})

test('a missing file is an error', async () => {
  const result = await call('longest-line', { path: 'no such file' })
  assert.equal(result.isError, true)
})
