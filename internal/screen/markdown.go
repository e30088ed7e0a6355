package screen

import "strings"

// Fenced makes text a markdown code block, with a fence longer than any that the text could close it with.
func Fenced(language, text string) string {
	const shortestFence = 3
	fence := strings.Repeat("`", max(shortestFence, longestTicks(text)+1))
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// Code makes text a markdown code span on one line, in which nothing is markup, a link or a mention.
func Code(text string) string {
	text = strings.ReplaceAll(ForTerminal(text), "\n", string(controlPicture('\n')))
	ticks := strings.Repeat("`", longestTicks(text)+1)
	if text == "" || len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// longestTicks is the length of the longest run of backticks.
func longestTicks(text string) (longest int) {
	run := 0
	for i := range len(text) {
		if text[i] != '`' {
			run = 0
			continue
		}
		run++
		longest = max(longest, run)
	}
	return longest
}
