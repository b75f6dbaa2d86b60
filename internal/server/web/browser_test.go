package web_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// submit submits the dataset page's form, and returns the job's id once its components show.
func (b *tab) submit() string {
	b.t.Helper()
	b.click("form .primary")
	b.await(".tile svg")
	return evaluate[string](b, `location.hash.match(/jobs\/([\w-]+)/)[1]`)
}

// removeBlink does what a user would, from the start page on, and checks the file that they get.
func removeBlink(t *testing.T, s *icadtest.Server, b *tab) {
	recording := simulateEEG(60)
	b.upload(writeFile(t, "session.edf", encode(t, &recording.Table, "edf")))
	if read := b.text(".card .facts"); !strings.Contains(read, "7,680") || !strings.Contains(read, "128 Hz") {
		t.Errorf("the dataset's page says %q", read)
	}
	b.typeInto(`[name="components"]`, "24")
	if command := b.text("form .command"); !strings.Contains(command, `"params":{"components":24}`) {
		t.Errorf("the form's command is %s", command)
	}
	job := b.submit()

	blink, _ := closest(s.Matrix(job, "sources", ""), recording.blink)
	tile := fmt.Sprintf(".tile:nth-child(%d)", blink+1)
	if !strings.Contains(b.text(tile), "suggested") {
		t.Errorf("the blink, component %d, is not marked", blink)
	}
	b.click(tile + " .tick")
	b.until(`document.querySelector(".cleaning").textContent.includes("Removing component %d")`, blink)
	name, file := b.download(".cleaning .primary")
	if name != "session-cleaned.edf" {
		t.Errorf("the file is named %q", name)
	}

	const fp1, o2 = 0, 31
	column := func(m mat.Matrix, j int) []float64 { return mat.Col(nil, j, m) }
	original, cleaned := recording.values, s.Data(s.Upload(file, "").ID)
	before, after := stat.Correlation(column(original, fp1), recording.blink, nil), stat.Correlation(column(cleaned, fp1), recording.blink, nil)
	if before < 0.9 || math.Abs(after) > 0.1 {
		t.Errorf("Fp1 follows the blinks by %.2f before and %.2f after", before, after)
	}
	if kept := stat.Correlation(column(original, o2), column(cleaned, o2), nil); kept < 0.99 {
		t.Errorf("O2 correlates with its old self by only %.3f", kept)
	}
}

func TestRemovingTheBlink(t *testing.T) {
	s := icadtest.Start(t)
	b := openTab(t, s)
	b.visit("/")
	removeBlink(t, s, b)
}

func startWithToken(t *testing.T) *icadtest.Server {
	tokens := filepath.Join(t.TempDir(), "tokens")
	token, err := daemon.CreateToken(tokens, daemon.Grant{Owner: "lab"})
	if err != nil {
		t.Fatal(err)
	}
	return icadtest.Start(t, func(c *daemon.Config) { c.TokensFile = tokens }).As(token)
}

func TestRemovingTheBlinkWithAToken(t *testing.T) {
	s := startWithToken(t)
	token := s.Client.Token
	b := openTab(t, s)
	b.visit("/")
	b.typeInto("dialog input", "wrong"+kb.Enter)
	b.await("dialog [role=alert]")
	b.typeInto("dialog input", token+kb.Enter)
	removeBlink(t, s, b)
	if _, report := b.download(".heading button"); !strings.Contains(string(report), "Component 0") {
		t.Error("the saved report shows no component")
	}

	page := evaluate[string](b, "location.href + document.documentElement.outerHTML")
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requested) < 10 || strings.Contains(page+strings.Join(b.requested, " "), token) {
		t.Errorf("the token is in the page, or in one of the %d addresses requested", len(b.requested))
	}
}

func TestRemovingTheBlinkFromARealRecording(t *testing.T) {
	files := []string{realdata.Path(t, "eeg/eeglab_data.set"), realdata.Path(t, "eeg/eeglab_data.fdt")}
	s := icadtest.Start(t)
	b := openTab(t, s)
	b.visit("/")
	b.upload(files...)
	job := b.submit()
	b.click(".gallery .quiet")
	b.typeInto(".cleaning select", "npy")
	_, file := b.download(".cleaning .primary")
	cleaned, err := icadtest.ParseNPY(file)
	b.check(err)
	if !mat.Equal(cleaned, s.Matrix(job, "cleaned", "exclude=suggested")) {
		t.Error("the file is not the recording less the suggested components")
	}
	kurtosis := func(m mat.Matrix) float64 { return stat.ExKurtosis(mat.Col(nil, 0, m), nil) }
	if before, after := kurtosis(s.Matrix(job, "cleaned", "")), kurtosis(cleaned); after > before/4 {
		t.Errorf("blinks give FPz a kurtosis of %.1f, and it is still %.1f", before, after)
	}
}

func TestErrorsShowWhereTheUserIsLooking(t *testing.T) {
	s := icadtest.Start(t)
	b := openTab(t, s)
	b.do(chromedp.EmulateViewport(390, 700))
	b.visit("/")
	rows := strings.Repeat("1,2\n3,5\n4,1\n", 10)
	b.upload(writeFile(t, "bad.csv", []byte("left,right\n"+rows+"7,oops\n"+rows)))
	if message := b.text("[role=alert]"); !strings.Contains(message, "bad.csv") || !strings.Contains(message, "oops") || !b.inSight("[role=alert]") {
		t.Errorf("the error is %q, and in sight: %t", message, b.inSight("[role=alert]"))
	}

	evaluate[bool](b, `{
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File([%q], "good.csv"));
		document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer}));
	}`, "left,right\n"+rows)
	b.typeInto(`[name="components"]`, "many"+kb.Enter)
	if message := b.text("form [role=alert]"); !strings.Contains(message, "many") || !b.inSight("form [role=alert]") {
		t.Errorf("the error is %q, and in sight: %t", message, b.inSight("form [role=alert]"))
	}
	b.await(`[name="components"][aria-invalid]`)
}

func TestProgressIsLiveAndAJobCanBeCancelled(t *testing.T) {
	pageIsOpen := make(chan struct{})
	endless := &kind.Kind{
		Name: "endless",
		Plan: func(context.Context, *kind.Request) (int64, error) { return 1, nil },
		Run: func(ctx context.Context, req *kind.Request) (*kind.Output, error) {
			select {
			case <-pageIsOpen:
				req.Progress.Report("pondering", 0.4)
			case <-ctx.Done():
			}
			<-ctx.Done()
			return nil, ctx.Err()
		},
	}
	s := icadtest.Start(t, func(c *daemon.Config) { c.Kinds = []*kind.Kind{endless} })
	job := s.Submit(endless.Name, s.UploadMatrix(simulateEEG(3).values, "").ID, nil)
	b := openTab(t, s)
	b.visit("/jobs/" + job.ID)
	close(pageIsOpen)
	b.until(`document.querySelector(".card").textContent.includes("pondering40%%")`)
	b.click(".card button")
	b.await(".badge.cancelled")
	if status := s.Wait(job.ID).Status; status != "cancelled" {
		t.Errorf("the job is %s", status)
	}
}

func TestTheKeyboardAloneIsEnough(t *testing.T) {
	s := icadtest.Start(t)
	job := s.Run("ica", s.Upload(encode(t, &simulateEEG(40).Table, "edf"), "").ID, icadtest.Params{"components": 12, "algorithm": "fastica"})
	b := openTab(t, s)
	b.visit("/jobs/" + job.ID)
	tabTo := func(selector string) {
		t.Helper()
		for range 20 {
			if b.do(chromedp.KeyEvent(kb.Tab)); evaluate[bool](b, "document.activeElement.matches(%q)", selector) {
				return
			}
		}
		t.Fatalf("Tab does not reach %s", selector)
	}
	tabTo(".tile input")
	b.do(chromedp.KeyEvent(kb.ArrowRight + " " + kb.ArrowDown + " "))
	b.until(`location.hash.endsWith("component=5&exclude=1,5")`)
	tabTo(".timed")
	b.do(chromedp.KeyEvent(kb.End + "+"))
	b.until(`document.querySelector(".inspector .span").textContent === "32.5 to 37.5 s of 40 s" && document.querySelector(".timed svg").textContent.includes("36")`)
	tabTo(".cleaning .primary")

	b.do(chromedp.Reload())
	if state := b.text(".cleaning p"); state != "Removing components 1, 5" {
		t.Errorf("after a reload the page says %q", state)
	}
}

func TestNamesStayText(t *testing.T) {
	const fileName = `<img src=x onerror=alert(1)>'$(id).csv`
	names := []string{`<b id=intruder>`, `</svg><script>`, `=1+2`}
	var csv strings.Builder
	csv.WriteString(strings.Join(names, ",") + "\n")
	x := simulateEEG(10).values
	for i := range x.RawMatrix().Rows {
		fmt.Fprintf(&csv, "%g,%g,%g\n", x.At(i, 0), x.At(i, 13), x.At(i, 30))
	}
	s := icadtest.Start(t)
	b := openTab(t, s)
	check := func(place string) {
		t.Helper()
		b.until(`[...document.querySelectorAll("svg text")].some((text) => text.textContent === "=1+2")`)
		if !strings.Contains(b.text("h1"), fileName) {
			t.Errorf("%s is headed %q", place, b.text("h1"))
		}
		if evaluate[bool](b, `!!document.querySelector("#intruder, main img, main script")`) {
			t.Errorf("a name became markup in %s", place)
		}
	}
	b.visit("/")
	b.upload(writeFile(t, fileName, []byte(csv.String())))
	check("the dataset's page")
	job := b.submit()
	check("the job's page")
	if command := b.text(".command pre"); !strings.Contains(command, `-o '<img src=x onerror=alert(1)>'\''$(id)-cleaned.csv'`) {
		t.Errorf("the name is not quoted in %s", command)
	}
	_, file := b.download(".cleaning .primary")
	header, _, _ := strings.Cut(string(file), "\n")
	if slices.ContainsFunc(strings.Split(header, ","), func(cell string) bool { return strings.HasPrefix(strings.Trim(cell, `"`), "=") }) {
		t.Errorf("the download begins with a formula: %s", header)
	}
	b.do(chromedp.Navigate("file://" + writeFile(t, "report.html", s.Get("/v1/jobs/"+job+"/report"))))
	check("the saved report")
	if colour := evaluate[string](b, `getComputedStyle(document.querySelector(".card")).backgroundColor`); colour != "rgb(255, 255, 255)" {
		t.Errorf("the report's policy blocks its own style sheet: a card is %s", colour)
	}
}

func TestSourcesOfAudioPlayWithAToken(t *testing.T) {
	s := startWithToken(t)
	sound := &dataset.Table{Meta: dataset.Meta{Samples: 16_000, SampleRate: 8000, Channels: make([]dataset.Channel, 4)}, Values: engine.InMemory(mixture(16_000, 4))}
	job := s.Run("ica", s.Upload(encode(t, sound, "wav"), "").ID, icadtest.Params{"algorithm": "fastica"})
	b := openTab(t, s)
	b.visit("/jobs/" + job.ID)
	b.typeInto("dialog input", s.Client.Token+kb.Enter)
	b.click(".player button")
	b.until(`document.querySelector("audio").duration === 2 && document.querySelector("audio").played.length > 0`)
}

func TestDraggingKeepsThePointUnderThePointer(t *testing.T) {
	s := icadtest.Start(t)
	b := openTab(t, s)
	b.visit("/datasets/" + s.UploadMatrix(mixture(6000, 4), "sample_rate=100").ID)
	b.await(".timed svg")
	edges := evaluate[[3]float64](b, `{
		const svg = document.querySelector(".timed svg"), box = svg.getBoundingClientRect();
		[box.left + Number(svg.dataset.left), box.left + Number(svg.dataset.right), box.top + 50];
	}`)
	at := func(share float64) float64 { return edges[0] + share*(edges[1]-edges[0]) }
	b.do(chromedp.DragAndDropXY(at(0.9), edges[2], at(0.2), edges[2]))
	b.until(`document.querySelector(".scrub + .span").textContent === "7 to 17 s of 1 min"`)
}

func TestDeletionWaitsForAYes(t *testing.T) {
	s := icadtest.Start(t)
	data := s.UploadMatrix(mixture(300, 4), "")
	job := "/v1/jobs/" + s.Run("whiten", data.ID, nil).ID
	b := openTab(t, s)
	b.visit("/datasets/" + data.ID)
	for _, key := range []string{kb.Enter, kb.Escape} {
		b.click(".heading .danger")
		b.await("dialog")
		b.do(chromedp.KeyEvent(key))
		b.await(".heading .danger:not([aria-disabled])")
		s.Get(job)
	}
	b.click(".heading .danger")
	b.click("dialog .danger")
	b.until(`document.querySelector("main").textContent.includes("No datasets yet")`)
	if status := s.Do(http.MethodGet, job, nil).Status; status != http.StatusNotFound {
		t.Errorf("the dataset's job answers %d", status)
	}
}

func TestTheFormFollowsTheDefinitions(t *testing.T) {
	s := icadtest.Start(t)
	b := openTab(t, s)
	b.visit("/datasets/" + s.UploadMatrix(mixture(1000, 5), "").ID)
	b.click(`.kinds label:has([value="sweep"])`)
	evaluate[any](b, `document.querySelectorAll("form details").forEach((section) => section.open = true)`)
	b.typeInto(`[name="orders"]`, "2, 3")
	b.typeInto(`[name="algorithm"]`, "fastica")
	b.typeInto(`[name="nonlinearity"]`, "cube")
	b.do(chromedp.Focus(chromedp.CSS(`[name="algorithm"]`)), chromedp.KeyEvent(kb.Home+kb.ArrowDown+kb.ArrowDown)) // To picard, which has no nonlinearity.
	b.typeInto(`[name="orthogonal"]`, "false")
	b.typeInto(`[name="exclude_channels"]`, "ch1, 4")
	job, err := s.Client.Job(t.Context(), b.submit(), 0)
	b.check(err)
	got := fmt.Sprintln(job.Params["orders"], job.Params["algorithm"], job.Params["nonlinearity"], job.Params["orthogonal"], job.Params["exclude_channels"])
	if want := "[2 3] picard <nil> false [ch1 4]\n"; got != want {
		t.Errorf("the job has %q, want %q", got, want)
	}
}
