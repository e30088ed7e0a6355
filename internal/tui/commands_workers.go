package tui

import (
	"context"
	"strconv"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

func (c *commands) workers(arguments string) {
	c.connection.runBesideJob(func(_ context.Context, session session) (callback, error) {
		running := session.Workers()
		if arguments == "" {
			return func() { c.showWorkers(running) }, nil
		}
		ids, err := report.WorkersToStop(arguments, running)
		if err != nil {
			return nil, err
		}
		// The session reports each as a notice.
		return nil, session.StopWorkers(ids...)
	})
}

func (c *commands) showWorkers(running []exarch.Worker) {
	if len(running) == 0 {
		c.viewport.addNotice(report.NoWorkers)
		return
	}
	var fields []field
	for _, worker := range running {
		description := paint.Line{paint.Plain.Of(report.Worker(worker))}
		fields = append(fields, field{name: strconv.Itoa(worker.ID), value: description})
	}
	c.viewport.add(section("Running in the background", fields...))
	c.viewport.addNotice(report.WorkersHint)
}
