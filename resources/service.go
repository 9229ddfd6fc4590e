package resources

import (
	"cmp"
	"slices"
	"strconv"

	"azrig/resources/internal/arm"
)

// Service is something that a security group can admit, over TCP.
type Service string

// The values of [Service].
const (
	RDP      Service = "rdp"
	SSH      Service = "ssh"
	HTTP     Service = "http"
	HTTPS    Service = "https"
	Grafana  Service = "grafana"
	ZCentral Service = "zcentral"
	VNC      Service = "vnc"
)

// Services returns every [Service], in the order of their rules' priorities.
func Services() []Service { return []Service{RDP, SSH, HTTP, HTTPS, Grafana, ZCentral, VNC} }

func (s Service) port(c Cluster) int {
	return map[Service]int{RDP: 3389, SSH: cmp.Or(c.SSHPort, 22), HTTP: 80, HTTPS: 443, Grafana: 3000, ZCentral: 42966, VNC: 4060}[s]
}

func (m Machine) allowed() []Service {
	switch {
	case m.Allow != nil:
		return m.Allow
	case m.IsWindows():
		return []Service{RDP}
	}
	return []Service{SSH}
}

func declareSecurityGroup(c Cluster, m Machine, vm string) arm.Resource {
	rule := arm.SecurityRule{Direction: "Inbound", Access: "Allow", Protocol: "Tcp", SourcePorts: "*", Destination: "*"}
	// Azure takes "*" and service tags only as a single source.
	switch {
	case len(m.AllowFrom) == 0 || slices.Contains(m.AllowFrom, "*"):
		rule.Source = arm.Text("*")
	case len(m.AllowFrom) == 1:
		rule.Source = arm.Text(m.AllowFrom[0])
	default:
		rule.Sources = arm.Texts(m.AllowFrom...)
	}
	rules := []arm.Named[arm.SecurityRule]{}
	for i, s := range Services() {
		if slices.Contains(m.allowed(), s) {
			rule.Priority = 1000 + 10*i
			rule.DestinationPorts = strconv.Itoa(s.port(c))
			rules = append(rules, arm.Named[arm.SecurityRule]{Name: arm.Text("default-allow-" + string(s)), Properties: rule})
		}
	}
	return arm.NewResource(arm.TypeSecurityGroup, vm+arm.SecurityGroupSuffix, arm.SecurityGroup{Rules: rules})
}
