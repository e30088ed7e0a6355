package agent

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/runner"
)

// A journal writes one agent's events and folds them into its state. That is the only way that
// the state changes, so the record can rebuild it. A journal is safe for concurrent use.
type journal struct {
	agent   string
	log     *record.Log
	project *projectState
	// tools came with the user's last message. The grant asks for them from any goroutine, with any lock held.
	tools atomic.Pointer[event.Tools]

	mu    sync.Mutex // makes writing an event and folding it one step
	state state
	// workerEnded says that a worker has ended since the model was last asked. No worker outlives
	// its process, so this is not worth recording.
	workerEnded bool
	// wakeUp is closed, and replaced, whenever something happens that an agent may be waiting for.
	wakeUp chan struct{}
}

func newJournal(agent string, log *record.Log, project *projectState) *journal {
	return &journal{agent: agent, log: log, project: project, wakeUp: make(chan struct{})}
}

// Record appends an event, and folds it as it was written.
func (j *journal) Record(body event.Body) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e, err := j.log.Append(j.agent, body)
	if err == nil {
		j.apply(e)
	}
	return err
}

func (j *journal) apply(e event.Event) {
	j.state.apply(e)
	j.project.apply(e)
	if prompt, ok := e.Data.(*event.Prompt); ok && prompt.From == event.FromUser {
		j.tools.Store(prompt.Tools)
	}
}

// now returns the state as it is. Its list of changed files is still being edited: use changedFiles for that.
func (j *journal) now() state {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

func (j *journal) changedFiles() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.state.changed)
}

// notify tells the user, and not the model.
func (j *journal) notify(text string) error { return j.Record(&event.Notice{Text: text}) }

// nudge tells the model something in exarch's own words. What those quote from outside must be sanitized.
func (j *journal) nudge(words string) error {
	return j.Record(record.HostPrompt(event.FromNudge, words))
}

// recordNews tells the model something that may have come from outside.
func (j *journal) recordNews(news string) error {
	return j.Record(record.HostPrompt(event.FromNews, j.log.Sanitize(news)))
}

// post records a prompt from another goroutine, and wakes the agent if it is waiting.
func (j *journal) post(prompt *event.Prompt) error {
	defer j.wake()
	return j.Record(prompt)
}

// Tell is recordNews from another goroutine. If it fails, so does the agent's next event, which ends the task.
func (j *journal) Tell(news string) {
	j.recordNews(news)
	j.wake()
}

// WorkerEnded is Tell for news that is worth a task of its own.
func (j *journal) WorkerEnded(news string) {
	j.recordNews(news)
	j.setWorkerEnded(true)
	j.wake()
}

func (j *journal) setWorkerEnded(ended bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.workerEnded = ended
}

// hasMail reports whether any prompt waits for the next request.
func (j *journal) hasMail() bool { return len(j.now().talk.Waiting) > 0 }

// hasNewWork reports whether an agent whose task ended well has since been given a reason to run again.
func (j *journal) hasNewWork() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	unreadNews := j.workerEnded && len(j.state.talk.Waiting) > 0
	return j.state.endedWell() && (unreadNews || j.state.talk.HasUnsentWork())
}

// changed returns a channel that is closed at the next wake. Take it before testing what is waited for.
func (j *journal) changed() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.wakeUp
}

func (j *journal) wake() {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.wakeUp)
	j.wakeUp = make(chan struct{})
}

// closeCalls answers the calls that will now never finish. None is run again.
func (j *journal) closeCalls() error {
	for {
		talk := j.now().talk
		if len(talk.Open) == 0 {
			return nil
		}
		result := &event.Result{ID: talk.Open[0].ID, Status: runner.StatusInterrupted}
		if talk.Started {
			result.Text = "This call was interrupted, and its output is lost. " +
				"Some of its effects may have happened: look before you repeat it."
		} else {
			result.Text = "Nothing ran: the task was interrupted before this call."
			result.Refused = true
		}
		if err := j.Record(result); err != nil {
			return err
		}
	}
}
