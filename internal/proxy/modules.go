package proxy

import (
	"context"
	"encoding/hex"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"
)

// ModuleHost is a name that the proxy answers for itself. It serves, by their paths,
// the files of a Go module cache, but not its lists of versions, which are out of date.
const ModuleHost = "modules" + ServiceDomain

// A Reader is a Gate that also lets its program read files.
type Reader interface {
	Open(ctx context.Context, path string) (*os.File, error)
}

// privateMark parts a cache's path from the patterns of the private modules.
const privateMark = "/@private-"

// ModuleAddress returns the address, for GOPROXY, of the downloads in a module cache. A module that matches
// the patterns in private, which are as in GOPRIVATE, is refused if it is not there, instead of not being found.
func ModuleAddress(downloads, private string) string {
	if private != "" {
		downloads += privateMark + hex.EncodeToString([]byte(private))
	}
	return (&url.URL{Scheme: "http", Host: ModuleHost, Path: downloads}).String()
}

// serveModule answers a request to ModuleHost.
func serveModule(w http.ResponseWriter, r *http.Request, gate Gate) {
	name := r.URL.Path
	isPrivate := false
	if downloads, rest, ok := strings.Cut(name, privateMark); ok {
		encoded, rest, _ := strings.Cut(rest, "/")
		patterns, _ := hex.DecodeString(encoded)
		escaped, _, _ := strings.Cut(rest, "/@")
		modulePath, _ := module.UnescapePath(escaped)
		isPrivate = module.MatchPrefixPatterns(string(patterns), modulePath)
		name = downloads + "/" + rest
	}
	files, ok := gate.(Reader)
	// For a private module, an old list of versions is the only one.
	if ok && (isPrivate || slices.Contains([]string{".info", ".mod", ".zip"}, path.Ext(name))) {
		if file, err := files.Open(r.Context(), name); err == nil {
			defer file.Close()
			http.ServeContent(w, r, "", time.Time{}, file)
			return
		}
	}
	if isPrivate {
		const message = "this module is private, by GOPRIVATE, and not in the user's module cache; " +
			"they must fetch it themselves, with `go mod download`"
		http.Error(w, message, http.StatusForbidden)
		return
	}
	http.NotFound(w, r)
}
