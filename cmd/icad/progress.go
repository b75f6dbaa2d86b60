package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows how far a task has come: as a bar on a terminal, and elsewhere,
// where a bar would flood a log, as a line every few seconds.
type progress struct {
	mu    sync.Mutex
	w     io.Writer // nil when silent
	label string
	bar   *progressbar.ProgressBar
	stage string
	shown time.Time
}

const (
	barSteps     = 1000
	lineInterval = 5 * time.Second
)

func newProgress(w io.Writer, label string, quiet bool) *progress {
	if quiet {
		return &progress{}
	}
	p := &progress{w: w, label: printable(filepath.Base(label))}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(w),
			progressbar.OptionSetWidth(24),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionThrottle(50*time.Millisecond),
		)
	}
	return p
}

func (p *progress) show(stage string, done float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.w == nil:
	case p.bar != nil:
		if stage != p.stage {
			p.bar.Describe(fmt.Sprintf("%.24s: %-14s", p.label, printable(stage)))
		}
		// A bar that has once been full draws no more. Failing to draw does no harm.
		_ = p.bar.Set(min(int(done*barSteps), barSteps-1))
	case p.shown.IsZero():
		p.shown = time.Now()
	case time.Since(p.shown) >= lineInterval:
		fmt.Fprintf(p.w, "%s: %s, %.0f%%\n", p.label, printable(stage), 100*done)
		p.shown = time.Now()
	}
	p.stage = stage
}

// clear removes the bar for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.w = nil
}
