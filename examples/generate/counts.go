package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// table writes CSV with named rows and columns.
func table(corner string, rows, cols []string, cell func(i, j int) float64) []byte {
	text := fmt.Appendf(nil, "%s,%s\n", corner, strings.Join(cols, ","))
	for i, name := range rows {
		text = append(text, name...)
		for j := range cols {
			text = fmt.Appendf(text, ",%.5g", cell(i, j))
		}
		text = append(text, '\n')
	}
	return text
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s%02d", prefix, i+1))
	}
	return names
}

// uneven returns n rows of m random shares that add up to 1, of which a few are large.
func uneven(r *rand.Rand, n, m int) [][]float64 {
	rows := make([][]float64, n)
	for i := range rows {
		for range m {
			rows[i] = append(rows[i], distuv.Gamma{Alpha: 0.4, Beta: 1, Src: r}.Rand())
		}
		floats.Scale(1/floats.Sum(rows[i]), rows[i])
	}
	return rows
}

// mutations returns counts of the 96 single-base substitutions in 24 tumours, and the three made-up signatures behind them.
func mutations() (counts, signatures []byte) {
	var types []string
	for _, change := range []string{"C>A", "C>G", "C>T", "T>A", "T>C", "T>G"} {
		for _, before := range "ACGT" {
			for _, after := range "ACGT" {
				types = append(types, fmt.Sprintf("%c[%s]%c", before, change, after))
			}
		}
	}
	r, tumours, names := rand.New(rand.NewPCG(2, 2)), numbered("tumour", 24), []string{"first", "second", "third"}
	profiles, exposures := uneven(r, len(names), len(types)), uneven(r, len(tumours), len(names))
	counts = table("type", types, tumours, func(i, j int) float64 {
		share := 0.0
		for c, exposure := range exposures[j] {
			share += exposure * profiles[c][i]
		}
		return distuv.Poisson{Lambda: 3000 * share, Src: r}.Rand()
	})
	return counts, table("type", types, names, func(i, c int) float64 { return profiles[c][i] })
}

// words returns the word counts of 60 notes that mix three topics.
func words() []byte {
	topics := [][]string{
		strings.Fields("flour oven butter dough sugar yeast"),
		strings.Fields("orbit comet planet telescope moon eclipse"),
		strings.Fields("sail harbour tide anchor mast rudder"),
	}
	r, notes := rand.New(rand.NewPCG(3, 3)), numbered("note", 60)
	shares := uneven(r, len(notes), len(topics))
	return table("note", notes, slices.Concat(topics...), func(i, j int) float64 {
		topic, place := j/len(topics[0]), j%len(topics[0])
		return distuv.Poisson{Lambda: 20 * shares[i][topic] / float64(place+1), Src: r}.Rand()
	})
}
