// Standard output carries the protocol, so log with console.error.
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'

import { newServer } from './server.ts'

await newServer().connect(new StdioServerTransport())
