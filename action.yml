name: exarch
description: Runs a task or a review in exarch's sandbox, and posts the report.

inputs:
  mode:
    description: task or review.
    default: task
  prompt:
    description: The task. If it is empty, the task is what follows the trigger in the comment or issue.
    default: ''
  trigger:
    description: The word with which a comment or an issue starts in order to give a task.
    default: /exarch
  base:
    description: The revision that a review compares with. By default it is the pull request's base.
    default: ''
  args:
    description: More arguments for exarch, one on each line.
    default: ''
  comment:
    description: Whether to post the report on the issue or pull request. It is always in the job's summary.
    default: 'true'
  release:
    description: Where the release's files are, if exarch is not on the PATH. By default it is the latest.
    default: ''
  github-token:
    description: The token that posts the report. The agent never gets it.
    default: ${{ github.token }}

outputs:
  status:
    description: The exit status of exarch, or skipped.
  session-id:
    description: The id of a task's session.
  result:
    description: A task's result, as JSON unless it is text.
  report-file:
    description: The path of the report, in markdown.

runs:
  using: node24
  main: integrations/github/main.mjs
