package tui

import (
	"context"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

// A session is what the interface works on: an *exarch.Session in this process, or an *exarch.Attachment
// to a background task. Only the methods of sessionFacts are sure not to block.
type session interface {
	sessionFacts
	sessionTasks
	sessionChanges
	sessionSettings

	Watch(after int, show func(event.Event)) *exarch.Watcher
	Tasks(context.Context) (*exarch.Tasks, error)
	Leave() error
}

// sessionFacts are known at once.
type sessionFacts interface {
	ID() string
	Place() exarch.Place
	Model() exarch.Model
	Skills() []exarch.Skill
	Unfinished() bool
	History() []event.Event
	Earlier() int
	Record() *exarch.Record
}

// sessionTasks give the agent its work, and look after its conversation.
type sessionTasks interface {
	Run(context.Context, exarch.Message) (*event.End, error)
	Steer(context.Context, exarch.Message) error
	AcceptPlan(context.Context) (*event.End, error)
	SetPlanning(ctx context.Context, on bool) error
	Compact(context.Context) error
	Clear(context.Context) error
	Context() []exarch.Share
	Recent(agent string) string
	Workers() []exarch.Worker
	StopWorkers(ids ...int) error
}

// sessionChanges show, judge and take back what has been done to the files.
type sessionChanges interface {
	Files(context.Context) []string
	Folder(ctx context.Context, dir string) []string
	Diff(ctx context.Context, all bool) ([]event.Change, error)
	Verify(ctx context.Context, revision string) (*event.End, error)
	Review(context.Context, exarch.ReviewOptions) (*exarch.Review, error)
	Report(context.Context) (*exarch.Report, error)
	Undo(context.Context, exarch.UndoOptions) (*exarch.Outcome, error)
	Rewind(ctx context.Context, count int) error
}

// sessionSettings are the model, the limits and the grant.
type sessionSettings interface {
	UsableModels(context.Context) []exarch.Model
	SwitchModel(ctx context.Context, name string) error
	SetEffort(ctx context.Context, level string) error
	Spend() ([]exarch.Standing, error)
	SetLimit(scope event.Scope, dollars float64) error
	PolicyRows() []exarch.PolicyRow
	Expose(ctx context.Context, port int) (address string, err error)
}
