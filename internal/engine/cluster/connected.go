package cluster

import "slices"

// Connected returns the groups of two or more among n items that chains of links join.
// Each is sorted, and they come in the order of their first members. The test is symmetric.
func Connected(n int, linked func(i, j int) bool) [][]int {
	var groups [][]int
	placed := make([]bool, n)
	for first := range n {
		if placed[first] {
			continue
		}
		group := []int{first}
		for at := 0; at < len(group); at++ {
			for j := first + 1; j < n; j++ {
				if !placed[j] && linked(group[at], j) {
					placed[j], group = true, append(group, j)
				}
			}
		}
		if len(group) > 1 {
			slices.Sort(group)
			groups = append(groups, group)
		}
	}
	return groups
}
