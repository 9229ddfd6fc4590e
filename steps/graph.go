package steps

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dominikbraun/graph"
)

// Graph is a set of steps with no cycle.
type Graph struct {
	steps []Step
	edges []Edge
}

// Edge says that one step waits for another.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Barrier says that To waits for From on all hosts, and not only on those
	// that they share.
	Barrier bool `json:"barrier"`
}

// CycleError reports steps that wait for each other.
type CycleError struct {
	// Path starts and ends with the same step. Each waits for the next.
	Path []string
}

func (e *CycleError) Error() string {
	return "steps wait for each other: " + strings.Join(e.Path, " -> ")
}

// NewGraph links steps, which are given in order, by After and by shared hosts.
func NewGraph(steps []Step) (*Graph, error) {
	g := &Graph{steps: steps}
	position := map[string]int{}
	previous := map[string]string{}
	for i, step := range steps {
		position[step.Name] = i
		barrier := map[string]bool{}
		for _, host := range step.Hosts {
			if before, ok := previous[host]; ok {
				barrier[before] = false
			}
			previous[host] = step.Name
		}
		for _, name := range step.After {
			barrier[name] = true
		}
		for _, name := range slices.Sorted(maps.Keys(barrier)) {
			g.edges = append(g.edges, Edge{From: name, To: step.Name, Barrier: barrier[name]})
		}
	}
	return g, g.findCycle(position)
}

// Edges returns the edges in the order of the steps that wait.
func (g *Graph) Edges() []Edge { return g.edges }

// Essential leaves out each edge that a chain of others implies: of barriers
// alone if it is one, and otherwise of any kind.
func Essential(edges []Edge) []Edge {
	into := map[string][]Edge{}
	for _, edge := range edges {
		into[edge.To] = append(into[edge.To], edge)
	}
	return slices.DeleteFunc(slices.Clone(edges), func(edge Edge) bool {
		seen := map[string]bool{}
		for queue := []string{edge.To}; len(queue) > 0; queue = queue[1:] {
			for _, other := range into[queue[0]] {
				if other != edge && (other.Barrier || !edge.Barrier) && !seen[other.From] {
					seen[other.From] = true
					queue = append(queue, other.From)
				}
			}
			if seen[edge.From] {
				return true
			}
		}
		return false
	})
}

// findCycle searches only from edges that point back in the order of steps.
// Every cycle has one, and they are rare; the library's own check is quadratic.
func (g *Graph) findCycle(position map[string]int) error {
	waits := graph.New(graph.StringHash, graph.Directed())
	for _, step := range g.steps {
		if err := waits.AddVertex(step.Name); err != nil {
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
	}
	for _, edge := range g.edges {
		if edge.From == edge.To {
			return &CycleError{Path: []string{edge.To, edge.To}}
		}
		if err := waits.AddEdge(edge.To, edge.From); err != nil {
			return fmt.Errorf("step %s waits for %s: %w", edge.To, edge.From, err)
		}
	}
	for _, edge := range g.edges {
		if position[edge.From] < position[edge.To] {
			continue
		}
		path, err := graph.ShortestPath(waits, edge.From, edge.To)
		if err == nil {
			return &CycleError{Path: append([]string{edge.To}, path...)}
		} else if !errors.Is(err, graph.ErrTargetNotReachable) {
			return err
		}
	}
	return nil
}
