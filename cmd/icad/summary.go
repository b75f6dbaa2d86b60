package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// The summary fits a screen or two. The saved files hold the rest.
const (
	mostRows     = 40
	longestList  = 12
	namesPerCell = 4
)

func (b *batch) summarise(t task, o *outcome, dir string, took time.Duration) {
	for i, dataset := range o.datasets {
		fmt.Fprintf(b.out, "%s: %s\n", printable(t.recordings[i].path), describeDataset(dataset))
	}
	fmt.Fprintln(b.out)
	printResult(b.out, o.job.Result)
	printRanks(b.out, o.job.Result)
	// A sweep has a table of components for each order.
	if len(o.components) > 0 && o.components[0].Order == 0 {
		printComponents(b.out, o.components, suggested(o.job))
	}
	fmt.Fprintf(b.out, "Saved in %s after %.2f s: %s\n", printable(dir), took.Seconds(), printable(strings.Join(o.saved, ", ")))
	if b.Exclude != "" {
		excluded := strings.Trim(strings.ReplaceAll(fmt.Sprint(suggested(o.job)), " ", ","), "[]")
		fmt.Fprintf(b.out, "Components removed from cleaned: %s\n", cmp.Or(strings.ReplaceAll(b.Exclude, "suggested", excluded), "none"))
	}
	if b.Server != "" || b.Keep != "" {
		fmt.Fprintf(b.out, "Job id: %s\n", o.job.ID)
	}
	if t.name != "" && dir != b.Output {
		fmt.Fprintln(b.out)
	}
}

// warn prints the warnings of a task's datasets and job.
func (b *batch) warn(t task, o *outcome) {
	seen := map[string]bool{}
	say := func(about, code, message string) {
		if line := fmt.Sprintf("warning: %s: %s (%s)", about, message, code); !seen[line] {
			seen[line] = true
			fmt.Fprintln(b.log, printable(line))
		}
	}
	for i, dataset := range o.datasets {
		for _, w := range dataset.Warnings {
			say(t.recordings[i].path, w.Code, w.Message)
		}
	}
	if o.job == nil {
		return
	}
	for _, w := range o.job.Warnings {
		say(t.label, w.Code, w.Message)
	}
	if b.Exclude == "suggested" && o.job.Status == client.Succeeded && len(suggested(o.job)) == 0 {
		say(t.label, "nothing_excluded", "no component is suggested, so the cleaned recording equals the input; "+
			"name the eye or heart channels with --set reference_channels=..., or give --exclude numbers")
	}
}

func suggested(job *client.Job) []int {
	var result struct {
		Suggested []int `json:"suggested_exclude"`
	}
	if json.Unmarshal(job.Result, &result) != nil {
		return nil
	}
	return result.Suggested
}

func describeDataset(d *client.Dataset) string {
	text := fmt.Sprintf("%d samples × %d channels", d.Samples, d.Channels)
	if d.SampleRate > 0 {
		text += fmt.Sprintf(" at %.6g Hz", d.SampleRate)
	}
	text += ", read as " + d.Format
	if n := len(d.IgnoredColumns); n > longestList {
		text += fmt.Sprintf("; %d other columns set aside", n)
	} else if n > 0 {
		text += "; set aside: " + strings.Join(d.IgnoredColumns, ", ")
	}
	return printable(text)
}

// printResult lists the short fields of any kind's result.
func printResult(w io.Writer, raw json.RawMessage) {
	var result map[string]any
	if json.Unmarshal(raw, &result) != nil {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(result)) {
		if text, ok := shortValue(result[name], true); ok && !strings.HasSuffix(name, "version") {
			fmt.Fprintf(table, "  %s\t%s\n", name, printable(text))
		}
	}
	table.Flush()
	fmt.Fprintln(w)
}

// printRanks tabulates the numbers by which a job compared ranks.
func printRanks(w io.Writer, raw json.RawMessage) {
	var result struct{ Ranks []map[string]any }
	if json.Unmarshal(raw, &result) != nil || len(result.Ranks) < 2 {
		return
	}
	columns := slices.DeleteFunc([]string{"rank", "elbo", "relative_error", "held_out_error", "perplexity", "cophenetic_correlation"},
		func(name string) bool { return result.Ranks[0][name] == nil })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, strings.Join(columns, "\t")+"\t")
	for _, rank := range result.Ranks[:min(len(result.Ranks), mostRows)] {
		for _, name := range columns {
			text, _ := shortValue(rank[name], false)
			fmt.Fprint(table, printable(text), "\t")
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	fmt.Fprintln(w)
}

// shortValue spells a scalar or, at the top level, a short list or object of them.
func shortValue(value any, top bool) (text string, ok bool) {
	var labels []string
	var members []any
	switch v := value.(type) {
	case float64:
		if (v == math.Trunc(v) || math.Abs(v) >= 1000) && math.Abs(v) < 1e15 {
			return strconv.FormatFloat(v, 'f', 0, 64), true
		}
		return strconv.FormatFloat(v, 'g', 4, 64), true
	case string, bool:
		return fmt.Sprint(v), v != ""
	case []any:
		labels, members = make([]string, len(v)), v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			labels, members = append(labels, key+" "), append(members, v[key])
		}
	}
	if !top || len(members) == 0 || len(members) > longestList {
		return "", false
	}
	for i, member := range members {
		if text, ok = shortValue(member, false); !ok {
			return "", false
		}
		labels[i] += text
	}
	return strings.Join(labels, ", "), true
}

func printComponents(w io.Writer, components []kind.Component, suggested []int) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "component\tvariance\tkurtosis\tskewness\t\n")
	hidden := 0
	for i, c := range components {
		isSuggested := slices.Contains(suggested, c.Index)
		if i >= mostRows && !isSuggested {
			hidden++
			continue
		}
		fmt.Fprintf(table, "%d\t%.1f%%\t%.2f\t%.2f\t%s\n", c.Index, 100*c.ExplainedVariance, c.Kurtosis, c.Skewness, notes(c, isSuggested))
	}
	table.Flush()
	if hidden > 0 {
		fmt.Fprintf(w, "  and %d more in components.json\n", hidden)
	}
	fmt.Fprintln(w)
}

func notes(c kind.Component, isSuggested bool) string {
	var notes []string
	if c.Stability != nil {
		notes = append(notes, fmt.Sprintf("stability %.2f", *c.Stability))
	}
	if c.NearGaussian {
		notes = append(notes, "near Gaussian")
	}
	if isSuggested {
		note := "suggested for removal"
		for _, channel := range slices.Sorted(maps.Keys(c.ReferenceCorrelation)) {
			note += fmt.Sprintf(", r = %.2f with %s", c.ReferenceCorrelation[channel], channel)
		}
		notes = append(notes, note)
	}
	for _, heaviest := range [][]kind.Loading{c.LeadingFeatures, c.LeadingSamples} {
		var names []string
		for _, entry := range heaviest[:min(namesPerCell, len(heaviest))] {
			names = append(names, entry.Name)
		}
		if len(names) > 0 {
			notes = append(notes, strings.Join(names, ", "))
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return "  " + printable(strings.Join(notes, "; "))
}

// printable keeps names from files and servers from acting as terminal commands.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
