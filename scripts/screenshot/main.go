//go:build unix

// Screenshot takes the README's picture: the real binary in an emulated terminal, with a scripted model.
// It needs make, python3 and the DejaVu Sans Mono fonts.
//
//	go run ./scripts/screenshot -o docs/terminal.png
//	go run ./scripts/screenshot -board -columns 80 -rows 29 -o docs/board.png
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/exarch-go/exarch/internal/tui/termtest"
	"github.com/exarch-go/exarch/scripted"
)

//go:embed project.txtar
var projectFiles []byte

// configFormat is the user's config, but for the scripted model's address.
const configFormat = "return [scripted: [endpoint: '%s', protocol: 'anthropic', key: `none],\n" +
	"model: 'scripted/model',\n" +
	"models: [:, 'scripted/model': [window: 64000, max-output: 8000, reasons: true, input: 3, output: 15],\n" +
	"'scripted/small': [window: 64000, max-output: 8000, input: 1, output: 5]]]"

// options has the flags, whose help says what each is for.
type options struct {
	out     string
	fontDir string
	binary  string
	steps   string
	env     string
	columns int
	rows    int
	light   bool
	board   bool
}

func main() {
	var o options
	flag.StringVar(&o.out, "o", "docs/terminal.png", "the `file` to write")
	flag.StringVar(&o.fontDir, "fonts", "/usr/share/fonts/truetype/dejavu", "the `directory` of DejaVuSansMono.ttf")
	flag.StringVar(&o.binary, "binary", "", "the exarch to run, if not one built from this tree")
	flag.StringVar(&o.steps, "steps", "y|Say what to do|"+prompt+"\r|verification passed",
		"keys to type and text to wait for, in turn, from the trust question on")
	flag.StringVar(&o.env, "env", "", "a `NAME=value` to add to the environment")
	flag.IntVar(&o.columns, "columns", 132, "the window's width")
	flag.IntVar(&o.rows, "rows", 42, "the window's height")
	flag.BoolVar(&o.light, "light", false, "give the terminal a light background")
	flag.BoolVar(&o.board, "board", false, "start some background tasks first, and show them")
	flag.Parse()
	if o.board && o.steps == flag.Lookup("steps").DefValue {
		o.steps = boardSteps
	}
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	model := scripted.Start(script())
	defer model.Close()
	cmd, err := prepare(o, home, model.URL)
	if err != nil {
		return err
	}

	if o.board {
		stop, err := startTasks(cmd)
		defer stop()
		if err != nil {
			return err
		}
	}

	colours := darkScheme
	if o.light {
		colours = lightScheme
	}
	faces, err := loadFaces(o.fontDir)
	if err != nil {
		return err
	}

	term, err := termtest.New(o.columns, o.rows, colours.page)
	if err != nil {
		return err
	}
	defer term.Close()
	if err := term.Start(cmd); err != nil {
		return err
	}
	defer cmd.Wait()
	defer cmd.Process.Signal(syscall.SIGTERM)
	first := "Trust this"
	if o.board {
		first = "waits for your answer"
	}
	if err := play(term, strings.Split(first+"|"+o.steps, "|")); err != nil {
		return err
	}

	var picture image.Image
	term.Inspect(func(screen *vt.Emulator) { picture = photograph(screen, colours, faces) })
	return savePNG(o.out, picture)
}

// prepare fills a home with a config and a project, and returns the command that starts exarch there.
func prepare(o options, home, modelURL string) (*exec.Cmd, error) {
	binary := o.binary
	if binary == "" {
		binary = filepath.Join(home, "exarch")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/exarch")
		if output, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, output)
		}
	}

	config := txtar.File{Name: ".config/exarch/config.ral", Data: fmt.Appendf(nil, configFormat, modelURL)}
	if err := txtar.Write(&txtar.Archive{Files: []txtar.File{config}}, home); err != nil {
		return nil, err
	}
	project := filepath.Join(home, "src", "limiter")
	if err := txtar.Write(txtar.Parse(projectFiles), project); err != nil {
		return nil, err
	}

	cmd := exec.Command(binary)
	cmd.Dir = project
	cmd.Env = append(strings.Fields(o.env), "HOME="+home, "PATH=/usr/bin:/bin", "OLLAMA_HOST="+modelURL)
	return cmd, nil
}

// play takes steps that are, in turn, text to wait for and keys to type.
func play(term *termtest.Terminal, steps []string) error {
	for i, step := range steps {
		if isKeys := i%2 == 1; isKeys {
			term.Type(step)
			continue
		}
		if err := term.Await(step); err != nil {
			return err
		}
		time.Sleep(time.Second) // a question takes no answer at once
	}
	return nil
}

func savePNG(path string, picture image.Image) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	err = encoder.Encode(file, picture)
	return errors.Join(err, file.Close())
}
