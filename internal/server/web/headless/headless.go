// Package headless drives the pages in Chromium, for the tests and the benchmark.
package headless

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/chromedp/chromedp"
)

// ErrNoBrowser says that Chromium is not installed.
var ErrNoBrowser = errors.New("chromium is not on PATH")

// Start launches a browser with an empty profile, and returns its first tab.
func Start(ctx context.Context) (tab context.Context, stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, ErrNoBrowser
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-lcd-text", true), chromedp.Flag("mute-audio", true),
		chromedp.Flag("disable-component-update", true))
	allocator, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	tab, stopTab := chromedp.NewContext(allocator)
	stop = func() {
		stopTab()
		stopAllocator()
	}
	if err := chromedp.Do(tab, chromedp.EmulateViewport(1440, 900)); err != nil {
		stop()
		return nil, nil, err
	}
	return tab, stop, nil
}

// Drawn is a condition that holds when every figure on the screen has arrived.
const Drawn = `[...document.querySelectorAll(".canvas")].every((canvas) => {
	const box = canvas.getBoundingClientRect(), frame = canvas.closest(".tiles")?.getBoundingClientRect();
	const seen = box.width > 0 && box.bottom > 0 && box.top < Math.min(innerHeight, frame?.bottom ?? Infinity) && box.left < innerWidth;
	return !canvas.ariaBusy && (!seen || canvas.hasChildNodes());
})`

// Until waits for a JavaScript condition to hold and be painted, and returns the page's clock then, in milliseconds.
func Until(condition string) chromedp.Action[float64] {
	const script = `(async () => {
		const deadline = performance.now() + 30000;
		do {
			await new Promise(requestAnimationFrame);
			if (performance.now() > deadline) throw new Error("timed out; the page says: " + document.body.innerText.slice(0, 1500));
		} while (!(%s));
		await new Promise(requestAnimationFrame);
		return performance.now();
	})()`
	return chromedp.Evaluate[float64](fmt.Sprintf(script, condition), chromedp.EvalAwaitPromise)
}
