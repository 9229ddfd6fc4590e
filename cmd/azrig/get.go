package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/plain"
	"azrig/resources"
	"azrig/resources/azure/sdk"
)

const getHelp = `Get prints "PATH = value", even for a secret. PATH is one of:

    a dotted path     variables.size, install[0].script
    a macro           fqdn.head, secret.vault.name
    text with {{ }}   'https://{{fqdn.head}}/{{variables.site}}'

Azure is asked only if the value needs a macro.`

func newGetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "get PATH", Short: "Print one value of a config, or of a macro", Long: getHelp, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return runGet(command.Context(), a, args[0]) },
	}
}

func runGet(ctx context.Context, a *app, query string) error {
	value, err := evaluate(ctx, a, func(path string, options config.Options, ask configfile.Ask) (json.RawMessage, config.Diagnostics, error) {
		return configfile.Get(path, options, query, ask)
	})
	if err != nil {
		return err
	}
	text, err := plainValue(value)
	if err != nil {
		return err
	}
	text = query + " = " + text
	if a.console.Out.Terminal {
		text = plain.Text(text)
	}
	return a.console.Result(struct {
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}{query, value}, text)
}

// plainValue gives a string without quotes, a boolean as azhpc prints it, and
// anything else as JSON on one line.
func plainValue(value json.RawMessage) (text string, err error) {
	switch value[0] {
	case '"':
		err = json.Unmarshal(value, &text)
		return text, err
	case 't':
		return "True", nil
	case 'f':
		return "False", nil
	}
	var line bytes.Buffer
	err = json.Compact(&line, value)
	return line.String(), err
}

// evaluate signs in only when a macro is first needed.
func evaluate(ctx context.Context, a *app, read func(string, config.Options, configfile.Ask) (json.RawMessage, config.Diagnostics, error)) (json.RawMessage, error) {
	path, err := a.project.Path()
	if err != nil {
		return nil, err
	}
	options, err := a.project.Options()
	if err != nil {
		return nil, err
	}
	var client *sdk.Client
	value, diagnostics, failure := read(path, options, func(cluster resources.Cluster, lookup resources.Lookup) (text string, err error) {
		if client == nil {
			client, err = a.world.Client(&config.Config{Cluster: cluster})
		}
		if err != nil {
			return "", err
		}
		return client.Lookup(ctx, cluster, lookup)
	})
	return value, cmp.Or(a.project.Judge(diagnostics), failure)
}
