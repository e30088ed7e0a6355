package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
)

// A reporterLine is one line of the file that a reporter writes. The first names the runner, and the last has End.
// Each of the others has an Outcome or a Gap.
type reporterLine struct {
	Runner string `json:"runner"`
	End    bool   `json:"end"`

	File    string  `json:"file"` // absolute
	Name    string  `json:"name"` // within the file
	Outcome Outcome `json:"outcome"`
	Gap     Reason  `json:"gap"`
	Text    string  `json:"text"`
}

// readReporters reads what the reporters wrote. Their files' names sort in the order in which they started.
func (r *Run) readReporters(report *Report) {
	entries, err := readDir(r.scratch, r.reports)
	if err != nil {
		report.addGap(Unreadable, "", "the command removed the directory for test results")
		return
	}
	total := 0
	for _, entry := range entries {
		data, err := readFile(r.scratch, path.Join(r.reports, entry.Name()))
		total += len(data)
		switch {
		case err != nil:
			report.addGap(Unreadable, "", "a reporter's file cannot be read: "+err.Error())
		case total > maxKept:
			report.addGap(Unreadable, "", "the reporters wrote more than 256 MiB")
			return
		case path.Ext(entry.Name()) == ".jsonl":
			parseReporterFile(data, report, r.project)
		case path.Ext(entry.Name()) == ".gotest":
			lines := lineWriter{read: r.golang.read}
			lines.Write(data)
			lines.flush()
		}
	}
}

func parseReporterFile(data []byte, report *Report, project *project) {
	runner := ""
	ended := false
	for text := range bytes.Lines(data) {
		var line reporterLine
		err := json.Unmarshal(text, &line)
		runner = cmp.Or(runner, line.Runner)
		file := project.relative(line.File)
		switch {
		case err != nil || runner == "":
			report.addGap(Unreadable, runner, "a reporter wrote a malformed line")
			return
		case line.Runner != "":
			report.addRunner(runner)
		case line.End:
			ended = true
		case slices.Contains([]Reason{NotLoaded, EndedEarly, Unexplained}, line.Gap):
			report.addGap(line.Gap, cmp.Or(file, runner), line.Text)
		case slices.Contains([]Outcome{Passed, Failed, Skipped}, line.Outcome):
			name := nameInFile(runner, cmp.Or(file, line.File), line.Name)
			report.addTest(Test{Name: name, Runner: runner, File: file, Outcome: line.Outcome, Failure: line.Text})
		default:
			report.addGap(Unreadable, runner, "a reporter wrote an unknown outcome")
		}
	}
	if !ended {
		report.addGap(EndedEarly, runner, "the runner exited before it had finished")
	}
}

// nameInFile joins a file and a test in it as the runner's users are used to.
func nameInFile(runner, file, name string) string {
	switch {
	case file == "" || name == "":
		return file + name
	case runner == "pytest" || runner == "unittest":
		return file + "::" + name
	}
	return file + " > " + name
}
