// Package landing brings a background task's work into the user's project.
//
// It knows three trees of sources, which are the files that git tracks or does not ignore:
//
//	the base     the user's, at the moment that the task was started (capture.go, base.go)
//	the task's   in its copy, which an agent has written (work.go)
//	the user's   as they are now
//
// The difference between the first two is the task's [Work], which can be written as a patch (patch.go). Merged with
// the third it is a [Plan] (plan.go), which is applied whole or not at all (apply.go, journal.go).
//
// This package runs no program, and follows no link in either tree. Its paths are below the root, with slashes.
package landing
