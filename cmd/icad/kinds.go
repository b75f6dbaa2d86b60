package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/jobs/param"
)

type kindsCommand struct {
	Kind string `arg:"" optional:"" help:"Kind whose parameters to list."`
	serverFlags
}

func (k *kindsCommand) Run(ctx context.Context, c console) error {
	return k.connect(ctx, c, embeddedFlags{}, func(api *client.Client) error {
		kinds, err := api.Kinds(ctx)
		if err != nil {
			return err
		}
		if k.Kind == "" {
			table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
			for _, kind := range kinds {
				fmt.Fprintf(table, "%s\t%s\n", kind.Name, kind.Summary)
			}
			return table.Flush()
		}
		kind, err := findKind(kinds, k.Kind)
		if err != nil {
			return err
		}
		fmt.Fprintf(c.out, "%s\n", kind.Summary)
		for _, p := range kind.Params {
			fmt.Fprintf(c.out, "\n%s: %s\n    %s\n", p.Name, usage(p), p.Description)
		}
		return nil
	})
}

func usage(p param.Param) string {
	text := p.Accepts()
	if p.Required {
		text += "; required"
	}
	if p.Default != nil {
		text += fmt.Sprintf("; default %v", p.Default)
	}
	if p.When != nil {
		text += fmt.Sprintf("; only when %s is %s", p.When.Name, strings.Join(p.When.In, " or "))
	}
	return text
}

func findKind(kinds []client.Kind, name string) (client.Kind, error) {
	if i := slices.IndexFunc(kinds, func(k client.Kind) bool { return k.Name == name }); i >= 0 {
		return kinds[i], nil
	}
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name
	}
	return client.Kind{}, fmt.Errorf("there is no kind of job %q; choose from %s", name, strings.Join(names, ", "))
}
