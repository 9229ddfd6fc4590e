package report

import (
	"fmt"
	"slices"

	"azrig/engine"
	"azrig/internal/list"
	"azrig/steps"
)

const (
	boxWidth, boxHeight = 200.0, 40.0
	gapX, gapY          = 24.0, 28.0
)

// diagram is the graph of steps, each below all that it waits for.
type diagram struct {
	Boxes         []*box
	Arrows        []arrow
	Width, Height float64
}

type box struct {
	X, Y          float64
	Title, Detail string
	Outcome       steps.Outcome
	Critical      bool
	depth         int
}

type arrow struct {
	Path    string
	Barrier bool
}

func newDiagram(history engine.History, critical []*bar) (d diagram) {
	boxes := map[string]*box{}
	for _, step := range history.Steps {
		boxes[step.Name] = newBox(step)
		boxes[step.Name].Critical = slices.ContainsFunc(critical, func(b *bar) bool { return b.Step == step.Name })
		d.Boxes = append(d.Boxes, boxes[step.Name])
	}
	for moved := true; moved; {
		moved = false
		for _, edge := range history.Edges {
			if from, to := boxes[edge.From], boxes[edge.To]; to.depth <= from.depth {
				to.depth = from.depth + 1
				moved = true
			}
		}
	}
	columns := map[int]int{}
	for _, b := range d.Boxes {
		b.X = 2 + float64(columns[b.depth])*(boxWidth+gapX)
		b.Y = 2 + float64(b.depth)*(boxHeight+gapY)
		columns[b.depth]++
		d.Width = max(d.Width, b.X+boxWidth+gapX)
		d.Height = max(d.Height, b.Y+boxHeight+2)
	}
	for _, edge := range steps.Essential(history.Edges) {
		d.Arrows = append(d.Arrows, arrow{curve(boxes[edge.From], boxes[edge.To]), edge.Barrier})
	}
	return d
}

func newBox(step engine.StepHistory) *box {
	b := &box{Title: fmt.Sprintf("%02d %.23s", step.Index, step.Name), Outcome: steps.Pending, Detail: "has not run"}
	for _, outcome := range byGravity() {
		n := len(list.Filter(step.Results, func(r engine.StepEvent) bool { return r.Outcome == outcome }))
		if n > 0 {
			b.Outcome = outcome
			b.Detail = fmt.Sprintf("%s on %d of %d", words(outcome), n, len(step.Results))
			break
		}
	}
	return b
}

// curve goes round the side if other rows lie between the two.
func curve(from, to *box) string {
	const bezier = "M%g %gC%g %g %g %g %g %g"
	type point struct{ x, y float64 }
	if to.depth > from.depth+1 {
		a := point{from.X + boxWidth, from.Y + boxHeight/2}
		b := point{to.X + boxWidth, to.Y + boxHeight/2}
		return fmt.Sprintf(bezier, a.x, a.y, a.x+gapX, a.y, b.x+gapX, b.y, b.x, b.y)
	}
	a := point{from.X + boxWidth/2, from.Y + boxHeight}
	b := point{to.X + boxWidth/2, to.Y}
	return fmt.Sprintf(bezier, a.x, a.y, a.x, b.y, b.x, a.y, b.x, b.y)
}
