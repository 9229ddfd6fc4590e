package preflight

import (
	"encoding/base64"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
)

var (
	// cloudInitStart is how the formats that cloud-init acts on begin. It passes
	// over leading space, but a script must start with its #! to be run.
	cloudInitStart = pattern.New(`^(?i)(#!|\s*(#cloud-config|#include|#cloud-boothook|#part-handler|## template: ?jinja))`)
	// archiveStart is a MIME header, or a web address, which is sent as an #include.
	archiveStart = pattern.New(`^(https?://|(?i:content-type|mime-version):)|(?im:^mime-version:)`)
	fileName     = pattern.New(`^@?[\w~./\\:-]*[./][\w-]+$`)
)

// JudgeCustomData finds custom data that cloud-init would pass over in silence.
// No finding quotes it, since it may hold a secret.
func JudgeCustomData(machines []resources.Machine) []Finding {
	var findings []Finding
	for _, m := range machines {
		text, known := beginning(m.CustomData)
		if !known || m.IsWindows() || isUserData(text) {
			continue
		}
		cause, remedy := whyIgnored(strings.TrimSpace(text))
		findings = append(findings, Finding{
			Check: CheckCustomData, Severity: Error, Machine: m.Name, Key: "custom_data",
			Summary: "cloud-init would ignore the custom data of " + m.Name + ", which " + cause, Remedy: remedy,
		})
	}
	return findings
}

// beginning returns the text before the first value that only Azure knows, and
// whether that is enough to tell the format by.
func beginning(data resources.CustomData) (text string, known bool) {
	for _, f := range data {
		if f.Secret.Lookup.Kind != "" {
			return text, strings.Contains(strings.TrimLeft(text, " \t\r\n"), "\n")
		}
		text += f.Text + f.Secret.Text
	}
	return text, strings.TrimSpace(text) != ""
}

func isUserData(text string) bool {
	return cloudInitStart.MatchString(text) || archiveStart.MatchString(text)
}

func whyIgnored(text string) (cause, remedy string) {
	const gzipMagic = "\x1f\x8b"
	decoded, err := base64.StdEncoding.DecodeString(text)
	switch {
	case err == nil && (isUserData(string(decoded)) || strings.HasPrefix(string(decoded), gzipMagic)):
		return "is in base64 already", "give the plain text, since azrig encodes it"
	case strings.HasPrefix(text, "#!"):
		return "has space before its #!", "start the text with the #!"
	case fileName.MatchString(text):
		return "is only the name of a file", `give the file's text, in HCL with file("NAME")`
	}
	return "has no first line that says what it is", "start it with #cloud-config, or a script with #!/bin/bash"
}
