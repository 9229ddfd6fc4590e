package ui

import (
	"cmp"
	"fmt"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/internal/plain"
)

// Outputs prints the values of all output blocks.
func (c *Console) Outputs(outputs []engine.Output) error {
	if c.JSON {
		return c.PrintJSON(List("outputs", outputs))
	}
	for _, output := range outputs {
		fmt.Fprintf(c.Out, "%s = %s\n", output.Name, plain.Text(output.Value))
	}
	return nil
}

// Output prints one value bare. A script must not take a placeholder for it, so a sensitive one is refused.
func (c *Console) Output(outputs []engine.Output, name string) error {
	output, found := list.Find(outputs, func(o engine.Output) bool { return o.Name == name })
	switch {
	case !found:
		names := list.Map(outputs, func(o engine.Output) string { return o.Name })
		return Usagef("there is no output %q with a value; the outputs are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	case output.Value == config.SensitiveText:
		return Usagef("output %s is sensitive, so it is not printed; azrig get shows a secret that you ask for", name)
	case c.Out.Terminal:
		return c.Result(output, plain.Text(output.Value))
	}
	return c.Result(output, output.Value)
}
