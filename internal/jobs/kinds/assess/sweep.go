package assess

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Sweep returns the sweep kind.
func Sweep() *kind.Kind {
	orders := param.Param{
		Name: "orders", Types: []param.Type{param.Integers}, Min: new(1.0), Required: true, Group: common.GroupModel,
		Description: "The numbers of components to fit, two or more. Each model is compared with the next larger.",
	}
	// A starting model has one order.
	rest := slices.DeleteFunc(linear.ICAParams(), func(p param.Param) bool { return p.Name == "components" || p.Name == common.InitJobID.Name })
	return &kind.Kind{
		Name: "sweep", Summary: "Separate the channels at several orders, and follow the components as they merge and split.",
		Params: append([]param.Param{orders}, rest...), Groups: true, Plan: planSweep, Run: runSweep, Matrix: linear.Matrix,
	}
}

// atHighestOrder returns the request of the ica job that has the sweep's highest order.
func atHighestOrder(req *kind.Request) *kind.Request {
	highest := *req
	highest.Params = maps.Clone(req.Params)
	highest.Params["components"] = slices.Max(param.Get[[]int](req.Params, "orders"))
	return &highest
}

// blameOrders renames the parameter at fault, since a sweep has none named components.
func blameOrders(err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok && e.Field == "components" {
		return &fault.Error{Code: e.Code, Field: "orders", Message: e.Message}
	}
	return err
}

func planSweep(ctx context.Context, req *kind.Request) (int64, error) {
	orders := slices.Compact(slices.Sorted(slices.Values(param.Get[[]int](req.Params, "orders"))))
	if req.Params["orders"] = orders; len(orders) < 2 {
		return 0, fault.Invalidf("orders", "list two or more different orders to compare; for one, use an ica job")
	}
	highest := atHighestOrder(req)
	fit, err := linear.PlanICA(ctx, highest)
	if err != nil {
		return 0, blameOrders(err)
	}
	delete(highest.Params, "components")
	maps.Copy(req.Params, highest.Params)
	const modelCopies = 4
	var channels, components int64
	for _, d := range req.Datasets {
		channels += int64(len(d.Channels))
	}
	for _, order := range orders {
		components += int64(order)
	}
	return fit.Memory + fit.Signals + 8*modelCopies*components*channels, nil
}

// orderModel is the part of an ica job's result that differs between orders.
type orderModel struct {
	Order            int     `json:"order"`
	Converged        bool    `json:"converged"`
	Iterations       int     `json:"iterations"`
	Residual         float64 `json:"residual"`
	NoiseVariance    float64 `json:"noise_variance,omitempty"`
	SuggestedExclude []int   `json:"suggested_exclude"`
}

type sweepResult struct {
	Algorithm string `json:"algorithm"`
	Whitening string `json:"whitening"`
	Orders    []int  `json:"orders"`
	// Converged is true when every order's fit did.
	Converged bool               `json:"converged"`
	Models    []orderModel       `json:"models"`
	Links     []reliability.Link `json:"links"`
	linear.Fit
}

func runSweep(ctx context.Context, req *kind.Request) (*kind.Output, error) {
	p, err := linear.Prepare(ctx, atHighestOrder(req), linear.Needs{Signals: true})
	if err != nil {
		return nil, err
	}
	orders := param.Get[[]int](req.Params, "orders")
	models, err := fitOrders(ctx, p, orders, req.Progress.Between(0.1, 1))
	if err != nil {
		return nil, blameOrders(err)
	}
	white, err := p.Spectrum.Axes(ctx, slices.Max(orders))
	if err != nil {
		return nil, err
	}
	result := sweepResult{Algorithm: models[0].Result.Algorithm, Whitening: models[0].Result.Whitening, Orders: orders, Converged: true, Links: []reliability.Link{}, Fit: p.Fit()}
	out := &kind.Output{Result: &result, Warnings: p.Warnings}
	var below *mat.Dense
	for i, model := range models {
		r := model.Result
		result.Models = append(result.Models, orderModel{orders[i], r.Converged, r.Iterations, r.Residual, r.NoiseVariance, r.SuggestedExclude})
		result.Converged = result.Converged && r.Converged
		for _, w := range model.Warnings {
			out.Warnings = append(out.Warnings, fault.Warnf(w.Code, "at order %d, %s", orders[i], w.Message))
		}
		model.AddTo(out, orders[i])
		// In white coordinates, the correlation of two components is the cosine between them.
		directions := linalg.Product(model.Separation.Filters, white.Patterns.T())
		if linalg.UnitRows(directions); below != nil {
			result.Links = append(result.Links, reliability.Links(reliability.Similarity(below, directions))...)
		}
		below = directions
	}
	return out, nil
}

// fitOrders works down from the highest order, whose first principal components are those of the others.
func fitOrders(ctx context.Context, p *linear.Prepared, orders []int, progress engine.Progress) ([]*linear.Fitted, error) {
	var total, done float64
	for _, k := range orders {
		total += float64(k * k)
	}
	models := make([]*linear.Fitted, len(orders))
	var w *linear.Whitened
	for i, k := range slices.Backward(orders) {
		var err error
		choice := whiten.Choice{Count: k, Reason: "as requested"}
		if w == nil || models[i+1].Result.Whitening != string(whiten.PCA) {
			w, err = p.Whiten(ctx, choice)
		} else {
			w = &linear.Whitened{Prepared: p, Choice: choice, Data: ica.Data{Z: w.Data.Z.RowRange(0, k), Breaks: w.Data.Breaks}}
			w.Transform, err = p.Spectrum.Transform(ctx, whiten.PCA, k)
		}
		if err != nil {
			return nil, err
		}
		solved, err := w.Solve(ctx, progress.Between(done/total, (done+float64(k*k))/total))
		if err != nil {
			return nil, err
		}
		if models[i], err = w.Model(ctx, solved); err != nil {
			return nil, err
		}
		done += float64(k * k)
	}
	return models, nil
}
