import { readFile } from 'node:fs/promises'

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { z } from 'zod'

// Each tool becomes a ral function. Its schemas give it its type, both here and there.
export function newServer(): McpServer {
  const server = new McpServer({ name: 'SKILL-NAME', version: '1.0.0' })
  server.registerTool(
    'longest-line',
    {
      description: 'Finds the longest line of a file.',
      inputSchema: { path: z.string().describe('From the root of the project.') },
      outputSchema: { line: z.number().int(), length: z.number().int() },
    },
    // What a tool throws reaches the model as the call's failure.
    async ({ path }) => {
      const found = longestLine(await readFile(path, 'utf8'))
      return { content: [{ type: 'text', text: JSON.stringify(found) }], structuredContent: found }
    },
  )
  return server
}

function longestLine(text: string): { line: number; length: number } {
  let longest = { line: 1, length: 0 }
  for (const [index, line] of text.split(/\r\n|\r|\n/).entries()) {
    const length = [...line].length
    if (length > longest.length) {
      longest = { line: index + 1, length }
    }
  }
  return longest
}
