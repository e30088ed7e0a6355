// Package proxyenv makes programs work with the proxy where $HTTPS_PROXY is not enough. It gives them
// variables, and the files that those name.
package proxyenv

import (
	"cmp"
	_ "embed"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
)

// folder is where the files go, in a scratch directory.
const folder = ".proxy"

// quietNode is loaded into every Node program. It says why.
//
//go:embed quiet.cjs
var quietNode string

// javaVariables are read by the scripts that start Maven, Gradle, sbt and Ant.
// The JVM announces the variables that it reads itself, on every start.
var javaVariables = []string{"MAVEN_OPTS", "JAVA_OPTS", "ANT_OPTS"}

var javaProxy = []string{
	"-Dhttp.proxyHost=" + proxy.DoorHost, "-Dhttp.proxyPort=" + proxy.DoorPort,
	"-Dhttps.proxyHost=" + proxy.DoorHost, "-Dhttps.proxyPort=" + proxy.DoorPort,
	"-Daether.connector.http.useSystemProperties=true",   // Maven 3.9
	"-Daether.transport.apache.useSystemProperties=true", // Maven 4
}

// Needs are what a user's settings add to a [Kit].
type Needs struct {
	Authorities Authorities
	// Bundles are more variables to name all the authorities, each of which overrides a setting that names fewer.
	Bundles []string
	// Variables are set where they are not.
	Variables map[string]string
}

// A Kit adapts the environments of one session's programs. It is safe for concurrent use.
type Kit struct {
	// Authority, if set, is for programs to trust, and Needs is then called once.
	Authority *proxy.Authority
	Needs     func() Needs
	// Getenv reads the user's variables. One that an agent has changed stays as it is.
	Getenv func(name string) string

	mu          sync.Mutex
	needs       Needs
	files       map[string][]byte // by name; nil until the first program
	scratch     string            // of the last program
	given, made []string          // its environment, which most programs share
}

// The names of the files.
const (
	nodeFile   = "quiet.cjs"
	bundleFile = "authorities.pem"
	extraFile  = "extra.pem"
	javaFile   = "authorities.jks"
	wgetFile   = "wgetrc"
)

// Environ returns env as a program needs it, and keeps the files in a scratch directory.
func (k *Kit) Environ(scratch string, env []string) ([]string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	dir := filepath.Join(scratch, folder)
	if _, err := os.Lstat(filepath.Join(dir, nodeFile)); err != nil {
		if err := k.write(scratch); err != nil {
			return env, err
		}
	}
	if k.scratch != scratch || !slices.Equal(k.given, env) {
		k.scratch = scratch
		k.given = slices.Clone(env)
		k.made = with(env, k.variables(dir, env))
	}
	return slices.Clone(k.made), nil
}

// makeFiles works out the files that are the same in every scratch directory.
func (k *Kit) makeFiles() error {
	if k.Authority == nil {
		k.files = map[string][]byte{}
		return nil
	}
	own, err := k.Authority.Certificate()
	if err != nil {
		return err
	}
	k.needs = k.Needs()
	users := k.needs.Authorities
	k.files = map[string][]byte{
		bundleFile: []byte(strings.Join(users.all, "") + encode(own)),
		extraFile:  []byte(strings.Join(users.extra, "") + encode(own)),
	}
	java := slices.Clone(users.java)
	if len(java) == 0 { // a Java that exarch does not know of, as in an image
		for _, text := range users.all {
			if block, _ := pem.Decode([]byte(text)); block != nil {
				java = append(java, block.Bytes)
			}
		}
	}
	k.files[javaFile] = javaStore(append(java, own))
	return nil
}

// write makes the files. Programs write in scratch too, so no link is followed out of it.
func (k *Kit) write(scratch string) error {
	if k.files == nil {
		if err := k.makeFiles(); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	root.RemoveAll(folder)
	err = root.Mkdir(folder, 0o700)
	for name, content := range k.files {
		err = cmp.Or(err, create(root, name, content))
	}
	err = cmp.Or(err, create(root, wgetFile, []byte("ca_certificate="+filepath.Join(scratch, folder, bundleFile)+"\n")))
	if err != nil {
		return err
	}
	return create(root, nodeFile, []byte(quietNode)) // last, since it stands for them all
}

func create(root *os.Root, name string, content []byte) error {
	file, err := root.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(content)
	return err
}

// variables returns what to set in env, for files that are in dir.
func (k *Kit) variables(dir string, env []string) map[string]string {
	set := map[string]string{}
	add := func(name string, words ...string) {
		set[name] = strings.TrimSpace(grant.Getenv(env, name) + " " + strings.Join(words, " "))
	}
	for _, name := range javaVariables {
		add(name, javaProxy...)
	}
	script := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(dir, nodeFile))
	add("NODE_OPTIONS", "--require", `"`+script+`"`)
	if k.Authority == nil {
		return set
	}

	// Maven's script splits its options at spaces, and would not start.
	if store := filepath.Join(dir, javaFile); !strings.ContainsAny(store, " \t") {
		for _, name := range javaVariables {
			set[name] += " -Djavax.net.ssl.trustStore=" + store + " -Djavax.net.ssl.trustStoreType=JKS" +
				" -Djavax.net.ssl.trustStorePassword=" + storePassword
		}
	}
	point := func(file string, names ...string) {
		for _, name := range names {
			if value := grant.Getenv(env, name); value == "" || value == k.Getenv(name) {
				set[name] = filepath.Join(dir, file)
			}
		}
	}
	point(bundleFile, bundleVariables...)
	point(bundleFile, k.needs.Bundles...)
	point(extraFile, extraVariables...)
	point(wgetFile, "WGETRC")
	for name, value := range k.needs.Variables {
		set[name] = cmp.Or(grant.Getenv(env, name), value)
	}
	return set
}

// with returns env with the variables in set.
func with(env []string, set map[string]string) []string {
	out := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return set[name] != ""
	})
	kept := len(out)
	for name, value := range set {
		out = append(out, name+"="+value)
	}
	slices.Sort(out[kept:])
	return out
}
