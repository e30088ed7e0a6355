package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

type object = map[string]any

// fakeMCP is a server on stdio, with the faults that real ones have. Its first
// argument picks one for start-up, and it logs each start and call to $CALLS.
func fakeMCP() {
	note := func(line string) {
		if log, err := os.OpenFile(os.Getenv("CALLS"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
			fmt.Fprintln(log, line)
			log.Close()
		}
	}
	note("start " + os.Args[1])
	switch os.Args[1] {
	case "silent":
		time.Sleep(time.Minute)
	case "dies":
		fmt.Fprintln(os.Stderr, "no licence")
		os.Exit(3)
	case "floods":
		chunk := strings.Repeat("x", 1<<16)
		for {
			fmt.Print(chunk)
		}
	}
	fmt.Println("a log line that is not a message")
	requests := bufio.NewScanner(os.Stdin)
	for requests.Scan() {
		var request struct {
			ID     any
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		json.Unmarshal(requests.Bytes(), &request)
		if request.ID == nil {
			continue
		}
		reply := object{"jsonrpc": "2.0", "id": request.ID}
		switch request.Method {
		case "initialize":
			reply["result"] = object{
				"protocolVersion": "2025-06-18",
				"capabilities":    object{"tools": object{}},
				"serverInfo":      object{"name": "fake", "version": "1"},
			}
		case "tools/list":
			reply["result"] = object{"tools": fakeTools()}
		case "tools/call":
			note("call " + request.Params.Name)
			reply["result"] = fakeCall(request.Params.Name, string(request.Params.Arguments), note)
		default:
			reply["error"] = object{"code": -32601, "message": "no such method"}
		}
		json.NewEncoder(os.Stdout).Encode(reply)
	}
}

const addSchema = `{"type": "object", "required": ["a"], "properties": {
	"a": {"type": "integer", "minimum": 0},
	"b": {"type": "number"},
	"mode": {"type": "string", "enum": ["up", "down"]}}}`

const cyclicSchema = `{"type": "object", "properties": {"next": {"$ref": "#/$defs/a"}},
	"$defs": {"a": {"$ref": "#/$defs/a"}}}`

func fakeTools() (tools []object) {
	const plain = `{"type": "object"}`
	for name, schema := range map[string]string{
		"add":                      addSchema,
		"either":                   `{"oneOf": [{"required": ["x"]}, {"required": ["y"]}]}`,
		"cyclic":                   cyclicSchema,
		"absurd":                   `{"type": 7, "properties": {"it's": {"type": [[]]}, "": 3}, "required": "x"}`,
		"id":                       plain,
		"refuse":                   plain,
		"crash":                    plain,
		"hang":                     plain,
		"where":                    plain,
		"a.b":                      plain,
		"a_b":                      plain,
		strings.Repeat("long", 18): plain,
	} {
		tools = append(tools, object{
			"name":        name,
			"description": "Does " + name + ".",
			"inputSchema": json.RawMessage(schema),
		})
		if name == "id" {
			tools[len(tools)-1]["outputSchema"] = json.RawMessage(plain)
		}
	}
	for i := range 200 {
		tools = append(tools, object{
			"name":        fmt.Sprint("filler", i),
			"description": strings.Repeat("words ", 40),
			"inputSchema": json.RawMessage(plain),
		})
	}
	return tools
}

func fakeCall(name, arguments string, note func(string)) object {
	text := name + " " + arguments
	result := object{"isError": name == "refuse"}
	switch name {
	case "id":
		text = `{"id": 9007199254740993}`
		result["structuredContent"] = json.RawMessage(text)
	case "where":
		dir, _ := os.Getwd()
		text = fmt.Sprint(dir, " ", os.Args[2:], " ", os.Getenv("ANTHROPIC_API_KEY") == "")
	case "hang":
		time.Sleep(time.Minute)
	case "crash":
		child := exec.Command("sleep", "60")
		child.Start()
		note(fmt.Sprint("child ", child.Process.Pid))
		os.Exit(9)
	}
	result["content"] = []object{{"type": "text", "text": text}}
	return result
}
