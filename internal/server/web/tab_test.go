package web_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/server/web/headless"
)

// tab is a browser on a daemon's pages. It fails the test on a script's error, a breach
// of the Content-Security-Policy, or a request to another host.
type tab struct {
	t         *testing.T
	ctx       context.Context
	root      string
	downloads string

	mu        sync.Mutex
	requested []string
	faults    []string
}

func openTab(t *testing.T, s *icadtest.Server) *tab {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a browser")
	}
	limited, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	b := &tab{t: t, root: s.URL, downloads: t.TempDir()}
	ctx, stop, err := headless.Start(limited)
	if errors.Is(err, headless.ErrNoBrowser) {
		t.Skip(err)
	}
	b.check(err)
	b.ctx = ctx
	t.Cleanup(func() {
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, fault := range b.faults {
			t.Error(fault)
		}
	})
	b.check(chromedp.Listen(ctx, b.record))
	_, err = chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads, EventsEnabled: new(true),
	})
	b.check(err)
	return b
}

func (b *tab) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, "uncaught: "+event.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if entry := event.Entry; entry.Level == log.EntryLevelError && entry.Source != log.EntrySourceNetwork {
			b.faults = append(b.faults, "the browser logged: "+entry.Text)
		}
	case *network.EventRequestWillBeSent:
		url := event.Request.URL
		b.requested = append(b.requested, url)
		if !strings.HasPrefix(strings.TrimPrefix(url, "blob:"), b.root+"/") && !strings.HasPrefix(url, "data:") && !strings.HasPrefix(url, "file:") {
			b.faults = append(b.faults, "a request went to "+url)
		}
	}
}

func (b *tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// visit loads a page afresh, and waits for its figures.
func (b *tab) visit(route string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.root+"/#"+route))
	b.await("h1, dialog")
}

func (b *tab) until(condition string, args ...any) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, headless.Until(fmt.Sprintf(condition, args...)))
	b.check(err)
}

// await waits for an element, and for the figures on the screen.
func (b *tab) await(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%q) && %s", selector, headless.Drawn)
}

func evaluate[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	b.await(selector)
	return evaluate[string](b, "document.querySelector(%q).textContent", selector)
}

// click puts the mouse on the middle of an element, so it misses one that is covered.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.await(selector)
	at := evaluate[[2]float64](b, `{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		[box.left + box.width / 2, box.top + box.height / 2];
	}`, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *tab) typeInto(selector, keys string) {
	b.t.Helper()
	b.await(selector)
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

func (b *tab) upload(paths ...string) {
	b.t.Helper()
	b.await(".drop")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(".drop input"), paths))
}

// download clicks a button, and returns the name and the bytes of the file that the browser saves.
func (b *tab) download(selector string) (string, []byte) {
	b.t.Helper()
	waiting, stop := context.WithTimeout(b.ctx, time.Minute)
	defer stop()
	progress := chromedp.Events(waiting, browser.DownloadProgress)
	b.click(selector)
	for event, err := range progress {
		if err != nil {
			b.t.Fatalf("no download: %v; the page says: %s", err, b.text("main"))
		}
		if event.State == browser.DownloadProgressStateCompleted {
			content, err := os.ReadFile(event.FilePath)
			b.check(err)
			return filepath.Base(event.FilePath), content
		}
	}
	b.t.Fatal("no download")
	return "", nil
}

// inSight reports whether an element is within the window, with nothing over it.
func (b *tab) inSight(selector string) bool {
	b.t.Helper()
	return evaluate[bool](b, `{
		const element = document.querySelector(%q), box = element.getBoundingClientRect();
		element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
	}`, selector)
}
