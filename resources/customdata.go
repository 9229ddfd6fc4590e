package resources

import (
	_ "embed" // for the script
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/internal/arm"
)

// CustomData is what a machine is handed at its first boot, as the fragments
// that it is joined from. Text that starts with a web address stands for a
// cloud-init #include of that address.
type CustomData []Fragment

// Fragment is a piece of [CustomData]: a Secret if that is set, and otherwise
// Text. Every [Lookup] goes in a Secret, sensitive or not, since none can be
// written in a template.
type Fragment struct {
	Text   string
	Secret Secret
}

// String returns the text, with each secret's reference in braces in its place.
func (d CustomData) String() string {
	var text strings.Builder
	for _, f := range d {
		if f.Secret.IsZero() {
			text.WriteString(f.Text)
		} else {
			text.WriteString("{{" + f.Secret.String() + "}}")
		}
	}
	return text.String()
}

func (d CustomData) hasSecret() bool {
	return slices.ContainsFunc(d, func(f Fragment) bool { return !f.Secret.IsZero() })
}

// MaxCustomData is the most that Azure takes, in bytes before encoding.
const MaxCustomData = 65535

// CustomDataSize returns the bytes that the machine is handed, without those of cloud macros.
func (m Machine) CustomDataSize(c Cluster) int {
	var text strings.Builder
	for _, f := range m.CustomData {
		text.WriteString(f.Text + f.Secret.Text)
	}
	return len(m.composeCustomData(c, text.String()))
}

//go:embed sshport.sh
var sshPortScript string

var mimeHeader = pattern.New(`^(?i)(content-type|mime-version):`)

// customData is a parameter as a whole if any of it is secret.
func (m Machine) customData(c Cluster) arm.String {
	if m.CustomData.hasSecret() {
		return parameter(m.Name + arm.CustomDataSuffix)
	}
	return arm.Text(m.encodeCustomData(c, m.CustomData.String()))
}

func (m Machine) encodeCustomData(c Cluster, text string) string {
	return base64.StdEncoding.EncodeToString([]byte(m.composeCustomData(c, text)))
}

// composeCustomData puts the script that opens the SSH port ahead of the
// user's text, as parts of a MIME archive, all of which cloud-init acts on.
func (m Machine) composeCustomData(c Cluster, text string) string {
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		text = "#include\n" + text
	}
	if c.SSHPort == 0 || c.SSHPort == 22 || m.IsWindows() {
		return text
	}
	script := strings.Replace(sshPortScript, "\nport=22\n", "\nport="+strconv.Itoa(c.SSHPort)+"\n", 1)
	if text == "" {
		return script
	}
	if !mimeHeader.MatchString(text) { // an archive of the user's is a part as it stands
		// cloud-init tells the type of plain text by its first line, and mangles any but ASCII unless it is encoded.
		text = "Content-Type: text/plain; charset=\"utf-8\"\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(text))
	}
	const boundary = "azrig-custom-data"
	return strings.Join([]string{
		"Content-Type: multipart/mixed; boundary=\"" + boundary + "\"\nMIME-Version: 1.0\n",
		"Content-Type: text/x-shellscript\nContent-Disposition: attachment; filename=\"00-azrig-ssh-port\"\n\n" + script,
		text,
	}, "\n--"+boundary+"\n") + "\n--" + boundary + "--\n"
}
