package web_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/icad-project/icad/internal/icadtest"
)

var screenshot = flag.String("screenshot", "", "write the README's picture of the component browser to this file")

func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("pass -screenshot FILE to take it")
	}
	s := icadtest.Start(t)
	recording := simulateEEG(180)
	data := s.Upload(encode(t, &recording.Table, "edf"), "name=simulated-eeg.edf")
	job := s.Run("ica", data.ID, icadtest.Params{"components": 23})
	blink, _ := closest(s.Matrix(job.ID, "sources", ""), recording.blink)
	b := openTab(t, s)
	b.do(chromedp.EmulateViewport(1366, 1150))
	b.visit(fmt.Sprintf("/jobs/%s?component=%d&exclude=%[2]d", job.ID, blink))
	b.await(".timed svg")
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.check(err)
	b.check(os.WriteFile(*screenshot, picture, 0o644))
}
