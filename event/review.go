package event

// These events are a review's.

// PurposeReview is the Purpose of a session that only reviews changes.
const PurposeReview = "review"

// A Finding is a fault that a reviewing model reports. exarch has checked that its file and line exist.
// A later one with the same file, line and title replaces it.
type Finding struct {
	// File is from the project's root, with slashes. If it has been removed, Line is of the version that was.
	File string `json:"file"`
	Line int    `json:"line"`
	// LastLine is the end of the lines that the finding is about, and that Fix replaces.
	LastLine int    `json:"last_line"`
	Severity string `json:"severity"`
	Title    string `json:"title"`
	Detail   string `json:"detail"`
	// Fix is nil if the model gave none.
	Fix *string `json:"fix,omitempty"`

	// Reproduced is exarch's word, and not the model's: it ran the Trial's program itself, and saw it fail twice
	// on the changed code and pass on the control.
	Reproduced bool   `json:"reproduced"`
	Trial      *Trial `json:"trial,omitempty"`
}

func (*Finding) typeName() string { return "finding" }

// The severities of a Finding.
const (
	High   = "high"
	Medium = "medium"
	Low    = "low"
)

// A Trial is exarch's attempt to see a finding for itself.
type Trial struct {
	// Program is the model's, in ral.
	Program string `json:"program"`
	// Control is the code on which the program has to pass.
	Control string `json:"control"`
	// Outcome says in a sentence what exarch saw.
	Outcome string `json:"outcome"`
	// Output is what the program wrote on the changed code.
	Output string `json:"output"`
}

// The controls of a Trial.
const (
	ControlBase  = "base"  // the commit that the changes are compared with
	ControlFixed = "fixed" // the changed code, with the finding's Fix
)
