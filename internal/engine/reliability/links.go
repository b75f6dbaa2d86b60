package reliability

import "gonum.org/v1/gonum/mat"

// Linked is the least correlation at which components of two orders count as related. A component
// that is an even mixture of six sources still reaches it with each.
const Linked = 0.4

// Link joins a component of one order to one of the next order up.
type Link struct {
	FromOrder int `json:"from_order"`
	From      int `json:"from"`
	ToOrder   int `json:"to_order"`
	To        int `json:"to"`
	// Correlation is absolute.
	Correlation float64 `json:"correlation"`
	// Relation is "split" when From has several links, "merge" when To has, "regroup" when both have, and else "same".
	Relation string `json:"relation"`
}

// Links compares two models, given the absolute correlation of each component of the lower order with each of the higher.
func Links(correlation *mat.Dense) []Link {
	low, high := correlation.Dims()
	var links []Link
	children, parents := make([]int, low), make([]int, high)
	for from := range low {
		for to, c := range correlation.RawRowView(from) {
			if c >= Linked {
				links = append(links, Link{FromOrder: low, From: from, ToOrder: high, To: to, Correlation: c})
				children[from]++
				parents[to]++
			}
		}
	}
	for i, link := range links {
		switch splits, merges := children[link.From] > 1, parents[link.To] > 1; {
		case splits && merges:
			links[i].Relation = "regroup"
		case splits:
			links[i].Relation = "split"
		case merges:
			links[i].Relation = "merge"
		default:
			links[i].Relation = "same"
		}
	}
	return links
}
