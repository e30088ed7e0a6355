package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// pageOverlap is how many rows stay on screen when the user turns a page.
const pageOverlap = 2

// viewport is the upper part of the screen. It shows one agent's part of the transcript, or a page over that.
type viewport struct {
	secrets *redactor

	transcript *transcript.Transcript
	agentName  string
	// page is nil unless one is shown.
	page *page

	// height is how many rows the viewport had in the last frame.
	height int
	// panel is the one in the last frame, where it started at panelTop and panelLeft.
	panel     panel
	panelTop  int
	panelLeft int
	dragging  bool
}

// A page is a view that belongs to no agent, such as the help.
type page struct {
	transcript.View
	title string
}

func newViewport(place exarch.Place, secrets *redactor) *viewport {
	return &viewport{secrets: secrets, transcript: transcript.New(place)}
}

// agent returns the agent whose view is on screen, or under the page.
func (v *viewport) agent() *transcript.Agent {
	if agent := v.transcript.Agent(v.agentName); agent != nil {
		return agent
	}
	return v.transcript.Root()
}

func (v *viewport) showsChild() bool { return v.agent() != v.transcript.Root() }

// view returns the blocks that are on screen.
func (v *viewport) view() *transcript.View {
	if v.page != nil {
		return &v.page.View
	}
	return &v.agent().View
}

func (v *viewport) showAgent(name string) {
	v.agentName = name
	v.page = nil
}

// showLatest goes back to the end of the main agent's view.
func (v *viewport) showLatest() {
	v.showAgent(event.Root)
	v.view().Unpick()
	v.view().Follow()
}

func (v *viewport) showPage(title string, contents ...transcript.Content) {
	v.page = &page{title: title}
	for _, content := range contents {
		v.page.Add(content)
	}
	v.page.ScrollToStart()
}

// add puts a block that is not in the record at the end of the main agent's view.
func (v *viewport) add(content transcript.Content) *transcript.Block {
	return v.transcript.Root().Add(content)
}

func (v *viewport) addNotice(text string) { v.add(transcript.Notice(text)) }

// addError does nothing if err is nil.
func (v *viewport) addError(err error) {
	if err != nil {
		v.add(transcript.Problem(v.secrets.redact(err.Error())))
	}
}

// handleKey handles the keys that move about the transcript, and reports whether this was one.
// While there is a draft, the keys that also edit text are left to the editor.
func (v *viewport) handleKey(name string, hasDraft bool) bool {
	view := v.view()
	pageRows := max(v.height-pageOverlap, 1)
	picked := view.Picked()
	arrowsScroll := v.page != nil && !hasDraft

	switch {
	case name == "pgup":
		view.Scroll(-pageRows)
	case name == "pgdown":
		view.Scroll(pageRows)
	case name == "ctrl+home", name == "home" && !hasDraft:
		view.ScrollToStart()
	case name == "ctrl+end", name == "end" && !hasDraft:
		view.Follow()
	case name == "shift+up", name == "alt+up", name == "up" && picked != nil:
		view.Pick(-1)
	case name == "shift+down", name == "alt+down", name == "down" && picked != nil:
		view.Pick(1)
	case name == "up" && arrowsScroll:
		view.Scroll(-1)
	case name == "down" && arrowsScroll:
		view.Scroll(1)
	case name == "enter" && picked != nil && !hasDraft:
		v.openBlock(picked)
	case name == "tab":
		v.cycleAgents(1)
	case name == "shift+tab":
		v.cycleAgents(-1)
	case name == "esc":
		return v.goBack()
	default:
		return false
	}
	return true
}

// goBack leaves a picked block, a page or a sub-agent's view, and reports whether there was one to leave.
func (v *viewport) goBack() bool {
	switch {
	case v.view().Picked() != nil:
		v.view().Unpick()
	case v.page != nil:
		v.page = nil
	case v.showsChild():
		v.showLatest()
	default:
		return false
	}
	return true
}

func (v *viewport) cycleAgents(step int) {
	agents := v.transcript.Agents
	current := slices.Index(agents, v.agent())
	v.showAgent(agents[cycle(current, step, len(agents))].Name)
}

// cycleDetail opens every block one step further, or closes them all. It returns a hint that says what is shown.
func (v *viewport) cycleDetail() (hint string) {
	detail := v.view().Detail().Next()
	v.view().SetDetail(detail)
	switch detail {
	case transcript.Tally:
		return "showing tallies"
	case transcript.Summaries:
		return "showing summaries"
	}
	return "showing source and output"
}

func (v *viewport) openBlock(block *transcript.Block) {
	if block.Link != "" {
		v.agentName = block.Link
	} else {
		v.view().Open(block)
	}
}

// placePanel notes where the panel was drawn, so that its agents can be clicked.
func (v *viewport) placePanel(drawn panel, top, left int) {
	v.panel = drawn
	v.panelTop = top
	v.panelLeft = left
}

// pressMouse shows an agent that was clicked in the panel, or starts a selection.
func (v *viewport) pressMouse(at tea.Mouse) {
	v.view().Deselect()
	if name, ok := v.panel.agents[at.Y-v.panelTop]; ok && at.X >= v.panelLeft {
		v.showAgent(name)
		return
	}
	v.dragging = at.Button == tea.MouseLeft && at.Y < v.height
	if v.dragging {
		v.view().StartSelection(at.X, at.Y)
	}
}

func (v *viewport) moveMouse(at tea.Mouse) {
	if v.dragging {
		v.view().ExtendSelection(at.X, at.Y)
	}
}

// releaseMouse returns the text that a drag has selected. If there is none, it opens the block that was clicked.
func (v *viewport) releaseMouse(at tea.Mouse) (selected string) {
	if !v.dragging {
		return ""
	}
	v.dragging = false
	if selected := v.view().Selected(); selected != "" {
		return selected
	}
	if block := v.view().BlockAt(at.Y); block != nil {
		v.openBlock(block)
	}
	return ""
}
