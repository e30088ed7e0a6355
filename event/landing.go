package event

// PurposeLanding is the Purpose of a session that only verifies and commits a background task's work as it lands.
const PurposeLanding = "landing"

// A Landing is how an attempt to bring a background task's work into the user's project has ended.
// It is in the task's record, and in that of the landing itself.
type Landing struct {
	// Task and Record are the ids of those two.
	Task    string `json:"task" redact:"no"`
	Record  string `json:"record" redact:"no"`
	Outcome string `json:"outcome"`
	// Files are those that have changed in the project, or else those that stood in the way.
	Files []string `json:"files"`
	// Removed are those of them that the landing has removed.
	Removed []string `json:"removed,omitzero"`
	// Merged are the files that the user had changed too.
	Merged []string `json:"merged,omitzero"`
	// Ignored are the outermost paths that the task changed, and that cannot land.
	Ignored []string `json:"ignored,omitzero"`
	// RunsLater are the files that run later, to whose change the user has said yes.
	RunsLater []string `json:"runs_later,omitzero"`
	// Verification is that of the merged result, against the user's tree.
	Verification Verification `json:"verification"`
	// Overruled says that the user has had it land though it needs review.
	Overruled bool   `json:"overruled,omitempty"`
	Commit    string `json:"commit,omitempty" redact:"no"`
	Branch    string `json:"branch,omitempty"`
	// PullRequest is the address of the one that was opened for the branch. The record has it in a later notice.
	PullRequest string `json:"pull_request,omitempty"`
	// Notes are sentences for the user.
	Notes []string `json:"notes,omitzero"`
}

func (*Landing) typeName() string { return "landing" }

// The outcomes of a Landing. After any but the first, nothing has changed.
const (
	Landed = "landed"
	// LandConflict is for changes that do not merge.
	LandConflict = "conflict"
	// LandFailed is for a merged result that has new failures, or that a hook of git's refuses.
	LandFailed = "failed"
	// LandNeedsReview and LandRunsLater are for a question that got no yes.
	LandNeedsReview = "needs_review"
	LandRunsLater   = "runs_later"
	// LandAbandoned is for any other error, which is in the notes. Only the landing's own record has it.
	LandAbandoned = "abandoned"
)
