//go:build unix

// Screenshot takes the README's picture: the real binary in an emulated terminal, with a scripted model.
// It needs make, python3 and the DejaVu Sans Mono fonts.
//
//	go run ./scripts/screenshot -o docs/terminal.png
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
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
var project []byte

type options struct {
	out, fonts, binary, steps, env string
	width, height                  int
	light                          bool
}

func main() {
	var o options
	flag.StringVar(&o.out, "o", "docs/terminal.png", "the `file` to write")
	flag.StringVar(&o.fonts, "fonts", "/usr/share/fonts/truetype/dejavu", "the `directory` of DejaVuSansMono.ttf")
	flag.StringVar(&o.binary, "binary", "", "the exarch to run, if not one built from this tree")
	flag.StringVar(&o.steps, "steps", "y|Say what to do|"+prompt+"\r|verification passed",
		"keys to type and text to wait for, in turn, from the trust question on")
	flag.StringVar(&o.env, "env", "", "a `NAME=value` to add to the environment")
	flag.IntVar(&o.width, "columns", 132, "the window's width")
	flag.IntVar(&o.height, "rows", 42, "the window's height")
	flag.BoolVar(&o.light, "light", false, "give the terminal a light background")
	flag.Parse()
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
	if o.binary == "" {
		o.binary = filepath.Join(home, "exarch")
		if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", o.binary, "./cmd/exarch").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	model := scripted.Start(script())
	defer model.Close()
	dir := filepath.Join(home, "src", "limiter")
	config := fmt.Appendf(nil, "return [scripted: [endpoint: '%s', protocol: 'anthropic', key: `none], model: 'scripted/model',\n"+
		"models: [:, 'scripted/model': [window: 64000, max-output: 8000, reasons: true, input: 3, output: 15]]]", model.URL)
	if err := errors.Join(txtar.Write(txtar.Parse(project), dir),
		txtar.Write(&txtar.Archive{Files: []txtar.File{{Name: ".config/exarch/config.ral", Data: config}}}, home)); err != nil {
		return err
	}

	colours := dark
	if o.light {
		colours = light
	}
	term, err := termtest.New(o.width, o.height, colours.page)
	if err != nil {
		return err
	}
	defer term.Close()
	cmd := exec.Command(o.binary)
	cmd.Dir = dir
	cmd.Env = append(strings.Fields(o.env), "HOME="+home, "PATH=/usr/bin:/bin", "OLLAMA_HOST="+model.URL)
	if err := term.Start(cmd); err != nil {
		return err
	}
	defer cmd.Wait()
	defer cmd.Process.Signal(syscall.SIGTERM)
	for i, step := range strings.Split("Trust this|"+o.steps, "|") {
		if i%2 == 1 {
			term.Type(step)
		} else if err := term.Await(step); err != nil {
			return err
		} else {
			time.Sleep(time.Second) // a question takes no answer at once
		}
	}

	var file *os.File
	file, err = os.Create(o.out)
	if err != nil {
		return err
	}
	term.Inspect(func(screen *vt.Emulator) {
		picture, drawErr := photograph(screen, colours, o.fonts)
		err = drawErr
		if err == nil {
			err = (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(file, picture)
		}
	})
	return errors.Join(err, file.Close())
}
