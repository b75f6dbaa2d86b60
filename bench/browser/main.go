// Command browser opens a job's page in headless Chromium, and prints as JSON the seconds
// that it takes to become usable and to pan. cases/web.py runs it.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/icad-project/icad/internal/server/web/headless"
)

type timings struct {
	Usable   float64 `json:"usable"`
	Overview float64 `json:"overview"`
	// Pans has the median at each zoom, from the first view's out to half of the recording.
	Pans []float64 `json:"pans"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: browser URL-OF-A-JOB'S-PAGE")
	}
	result, err := measure(os.Args[1])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(url string) (t timings, err error) {
	tab, stop, err := headless.Start(context.Background())
	if err != nil {
		return t, err
	}
	defer stop()
	if err := chromedp.Do(tab, chromedp.Navigate(url)); err != nil {
		return t, err
	}
	usable, err := chromedp.Run(tab, headless.Until(`document.querySelector(".timed svg") && `+headless.Drawn))
	if err != nil {
		return t, err
	}
	t.Usable = usable / 1000
	if err := chromedp.Do(tab, chromedp.Focus(chromedp.CSS(".timed"))); err != nil {
		return t, err
	}
	const zooms = 8 // Ten seconds, doubled seven times, is over a third of an hour.
	for zoom := range zooms {
		var pans []float64
		for _, key := range []string{kb.ArrowRight, kb.ArrowRight, kb.ArrowRight, kb.ArrowLeft, kb.ArrowLeft} {
			seconds, err := press(tab, key)
			if err != nil {
				return t, err
			}
			pans = append(pans, seconds)
		}
		slices.Sort(pans)
		t.Pans = append(t.Pans, pans[len(pans)/2])
		seconds, err := press(tab, "-")
		if err != nil {
			return t, err
		}
		if zoom == 0 || seconds > t.Overview { // The slowest step is the one that reads the whole recording.
			t.Overview = seconds
		}
	}
	return t, nil
}

// press returns the seconds from a key to the moment when every figure has been painted again.
func press(tab context.Context, key string) (float64, error) {
	const remember = `globalThis.shown = document.querySelector(".timed svg"), performance.now()`
	before, err := chromedp.Run(tab, chromedp.Evaluate[float64](remember))
	if err != nil {
		return 0, err
	}
	if err := chromedp.Do(tab, chromedp.KeyEvent(key)); err != nil {
		return 0, err
	}
	after, err := chromedp.Run(tab, headless.Until(`!shown.isConnected && `+headless.Drawn))
	return (after - before) / 1000, err
}
