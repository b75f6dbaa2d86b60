//go:build unix

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A fenced block that opens with "```sh test" is run. A page's blocks form one bash
// script, which stops at the first failure. It runs in a new folder that holds a copy of
// examples/, with icad on PATH and a daemon at 127.0.0.1:8080 (in truth, at a free port).
// A block that opens with "```sh test serve" is the command that starts that daemon.
var testedBlock = regexp.MustCompile("(?ms)^```(?:sh|bash) test( serve)?\n(.*?)^```")

func TestCommandsInTheManual(t *testing.T) {
	need(t, "bash", "curl", "jq")
	pages, err := filepath.Glob(root + "/*/*.md")
	must(t, err)
	for _, page := range append(pages, root+"/README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		blocks := testedBlock.FindAllStringSubmatch(string(text), -1)
		if len(blocks) == 0 && page != root+"/README.md" {
			continue
		}
		t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) { runBlocks(t, blocks) })
	}
}

func runBlocks(t *testing.T, blocks [][]string) {
	serve, script := "icad serve", ""
	for _, block := range blocks {
		if block[1] != "" {
			serve = block[2]
		} else {
			script += block[2]
		}
	}
	if script == "" {
		t.Fatal("the page has no block to run")
	}
	dir, address, path := t.TempDir(), freeAddress(t), filepath.Dir(binary(t))
	must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(root+"/examples")))
	adapt := strings.NewReplacer("127.0.0.1:8080", address, "localhost:8080", address, "go run ./cmd/icad", "icad")
	bash := func(script string) *exec.Cmd {
		cmd := exec.Command("bash", "-euxo", "pipefail", "-c", adapt.Replace(script))
		cmd.Dir = dir
		cmd.Env = environment("PATH="+path+":"+os.Getenv("PATH"), "ICAD_LISTEN="+address)
		return cmd
	}
	log := logFile(t)
	start(t, bash(serve), log).awaitReady(t, address)
	reader := start(t, bash(script), log)
	<-reader.ended
	must(t, reader.err)
}
