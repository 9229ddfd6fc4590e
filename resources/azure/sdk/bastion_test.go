package sdk

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

const (
	bastionID   = network + "bastionHosts/door"
	tunnelledVM = compute + "virtualMachines/head"
	// readyBastion is model-written, in the shape of the recorded one.
	readyBastion = `{"sku":{"name":"Standard"},"properties":{"provisioningState":"Succeeded","dnsName":"bst.example.com","enableTunneling":true,` +
		`"ipConfigurations":[{"properties":{"subnet":{"id":"` + network + `virtualNetworks/net/subnets/AzureBastionSubnet"}}}]}}`
)

// tunnelServer plays Resource Manager and a bastion whose machine echoes, over real HTTPS on loopback.
type tunnelServer struct {
	*Client
	// onToken and onUpgrade, if set, answer in its place.
	onToken, onUpgrade http.HandlerFunc
	// accept alters the header Sec-WebSocket-Accept.
	accept func(http.Header)

	mu                   sync.Mutex
	form, deleted, debug []string
}

func (s *tunnelServer) note(list *[]string, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, line)
}

func newTunnelServer(t *testing.T, s *tunnelServer) *tunnelServer {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+bastionID, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, readyBastion) })
	mux.HandleFunc("POST /api/tokens", s.serveToken)
	mux.HandleFunc("GET /webtunnelv2/socket-SECRET", s.serveUpgrade)
	mux.HandleFunc("DELETE /api/tokens/", func(_ http.ResponseWriter, r *http.Request) {
		s.note(&s.deleted, path.Base(r.URL.Path)+" "+r.Header.Get("X-Node-Id"))
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	transport := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig = &tls.Config{RootCAs: transport.TLSClientConfig.RootCAs, ServerName: "example.com"}
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	var err error
	s.Client, err = NewClient(Options{
		Subscription: testSubscription, Cloud: "public", Transport: transport, Debug: func(line string) { s.note(&s.debug, line) },
		Token: func(context.Context) (string, error) { return "manager-SECRET", nil },
	})
	must(t, err)
	return s
}

func (s *tunnelServer) serveToken(w http.ResponseWriter, r *http.Request) {
	if s.onToken != nil {
		s.onToken(w, r)
		return
	}
	for _, key := range []string{"resourceId", "protocol", "workloadHostPort", "aztoken"} {
		s.note(&s.form, r.PostFormValue(key))
	}
	fmt.Fprint(w, `{"authToken":"auth-SECRET","websocketToken":"socket-SECRET","nodeId":"node 1"}`)
}

// acceptEditor gets at the headers of an upgrade just before they are sent.
type acceptEditor struct {
	http.ResponseWriter
	edit func(http.Header)
}

func (w acceptEditor) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w acceptEditor) WriteHeader(status int) {
	if w.edit != nil {
		w.edit(w.Header())
	}
	w.ResponseWriter.WriteHeader(status)
}

func (s *tunnelServer) serveUpgrade(w http.ResponseWriter, r *http.Request) {
	if s.onUpgrade != nil || r.FormValue("X-Node-Id") != "node 1" {
		s.onUpgrade(w, r)
		return
	}
	if socket, err := websocket.Accept(acceptEditor{w, s.accept}, r, nil); err == nil {
		conn := websocket.NetConn(context.Background(), socket, websocket.MessageBinary)
		_, _ = io.Copy(conn, conn)
		conn.Close()
	}
}

func (s *tunnelServer) showsNoToken(t *testing.T, more string) {
	t.Helper()
	if text := strings.Join(append(s.debug, more), "\n"); strings.Contains(text, "SECRET") {
		t.Errorf("a token is shown:\n%s", text)
	}
}

func TestATunnelOpensWithOrWithoutTheAcceptHeader(t *testing.T) {
	for name, accept := range map[string]func(http.Header){"with": nil, "without": func(h http.Header) { h.Del("Sec-WebSocket-Accept") }} {
		t.Run(name, func(t *testing.T) {
			s := newTunnelServer(t, &tunnelServer{accept: accept})
			ctx, cancel := context.WithCancel(t.Context())
			conn, err := s.Bastions.Dial(ctx, bastionID, tunnelledVM, 22)
			cancel() // which the tunnel outlives
			must(t, err)
			sent := bytes.Repeat([]byte("0123456789"), 20_000)
			go conn.Write(sent) //nolint:errcheck // the read would fall short
			echo := make([]byte, len(sent))
			_, err = io.ReadFull(conn, echo)
			must(t, err)
			equal(t, true, bytes.Equal(sent, echo))
			equal(t, []string{tunnelledVM, "tcptunnel", "22", "manager-SECRET"}, s.form)

			equal(t, nil, s.deleted)
			s.Bastions.Close()
			equal(t, []string{"auth-SECRET node 1"}, s.deleted)
			must(t, conn.Close())
			equal(t, 1, len(s.deleted))
			s.showsNoToken(t, "")
			says(t, strings.Join(s.debug, "\n"), "GET bst.example.com/webtunnelv2/(sensitive): 101", "DELETE bst.example.com/api/tokens/(sensitive): 200")
		})
	}
}

func TestAFailedTunnelShowsNoTokenAndLeavesNoSession(t *testing.T) {
	echo := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "https://elsewhere.example.com/api/tokens")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"message":"no %s %s"}`, r.URL.Path, r.PostFormValue("aztoken"))
		}
	}
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	farewell := func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			socket.Close(websocket.StatusInternalError, r.URL.Path)
		}
	}
	for name, test := range map[string]struct {
		server    *tunnelServer
		want      string
		permanent bool
		deleted   int
	}{
		"no right":          {&tunnelServer{onToken: echo(403)}, "it answered 403: no /api/tokens (sensitive) (you need the role Reader", true, 0},
		"an outage":         {&tunnelServer{onToken: echo(503)}, "it answered 503", false, 0},
		"a redirect":        {&tunnelServer{onToken: echo(307)}, "it answered 307", false, 0},
		"no session":        {&tunnelServer{onToken: echo(200)}, "its answer has no session", false, 0},
		"a refused upgrade": {&tunnelServer{onUpgrade: echo(502)}, "it answered 502: no /webtunnelv2/(sensitive)", false, 1},
		"no upgrade at all": {&tunnelServer{onUpgrade: hangUp}, "EOF", false, 1},
		"a wrong accept":    {&tunnelServer{accept: func(h http.Header) { h.Set("Sec-WebSocket-Accept", "x") }}, "invalid Sec-WebSocket-Accept", false, 1},
		"a drop":            {&tunnelServer{onUpgrade: farewell}, "/webtunnelv2/(sensitive)", false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTunnelServer(t, test.server)
			conn, err := s.Bastions.Dial(t.Context(), bastionID, tunnelledVM, 22)
			if err == nil {
				_, err = conn.Read(make([]byte, 1))
				conn.Close()
			}
			says(t, err.Error(), "bastion door: ", test.want)
			equal(t, test.permanent, isPermanent(err))
			equal(t, test.deleted, len(s.deleted))
			equal(t, true, errors.Unwrap(err) == nil)
			s.showsNoToken(t, err.Error())
		})
	}
}

func isPermanent(err error) bool { return err.(interface{ Permanent() bool }).Permanent() } //nolint:errorlint // it wraps nothing

func TestASilentBastionIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := NewClient(Options{Subscription: testSubscription, Cloud: "public", Transport: silentTransport{}, Token: func(context.Context) (string, error) { return "t", nil }})
		must(t, err)
		start := time.Now()
		_, err = c.Bastions.Dial(t.Context(), bastionID, tunnelledVM, 22)
		says(t, err.Error(), "bastion door: no answer in 1m0s")
		equal(t, time.Minute, time.Since(start))
	})
}

// behindBastion has no public address.
func behindBastion(b resources.Bastion) resources.Cluster {
	c := testCluster()
	c.Machines[0].PublicIP = false
	c.Network.Bastion = &b
	if !b.Existing {
		c.Network.Subnets = append(c.Network.Subnets, resources.Subnet{Name: resources.BastionSubnet, AddressPrefix: "10.0.1.0/26"})
	}
	return c
}

func (s *stub) bastionFindings(c resources.Cluster) string {
	s.t.Helper()
	findings, err := s.Preflight(s.t.Context(), c, azure.PreflightOptions{Skip: []preflight.Check{preflight.CheckSize, preflight.CheckQuota, preflight.CheckTemplate}})
	must(s.t, err)
	var text string
	for _, f := range findings {
		if strings.Contains(f.Summary, "astion") {
			text += lines([]preflight.Finding{f})
		}
	}
	return text
}

func TestTheRecordedBastionHasNoTunnels(t *testing.T) {
	s := newStub(t)
	s.on("GET /bastionHosts/door", recorded(t, "pending/access/bastion-get"))
	found, err := s.Bastions.Read(t.Context(), bastionID)
	must(t, err)
	equal(t, preflight.Bastion{
		SKU: "Standard", State: "Succeeded", DNSName: "bst-04f5c3f3-2ea7-4185-8eb2-f974dd979e33.bastion.azure.com",
		Network: groups + "cli_test_bastion_host_000001/providers/Microsoft.Network/virtualNetworks/vnet-000002",
	}, *found)
	says(t, s.bastionFindings(behindBastion(resources.Bastion{Name: "door", Group: "rg", Existing: true})), "error network bastion door.: bastion door has tunnelling turned off")
	_, err = s.Bastions.Dial(t.Context(), bastionID, tunnelledVM, 22)
	says(t, err.Error(), "bastion door: it has tunnelling turned off")
	equal(t, true, isPermanent(err))
}

func TestAnExistingBastionIsChecked(t *testing.T) {
	edited := func(old, other string) exchange { return answer(200, strings.Replace(readyBastion, old, other, 1)) }
	for want, served := range map[string]exchange{
		"there is no bastion door in group hub":       refusal(404, "ResourceNotFound"),
		"error network bastion door.: could not":      refusal(403, "AuthorizationFailed"),
		"has the SKU Basic, which has no tunnels":     edited("Standard", "Basic"),
		"is in the state Failed":                      edited("Succeeded", "Failed"),
		"is in network far, which is not the cluster": edited("/net/", "/far/"),
	} {
		s := newStub(t)
		s.on("GET /resourceGroups/hub/providers/Microsoft.Network/bastionHosts/door", served)
		says(t, s.bastionFindings(behindBastion(resources.Bastion{Name: "door", Group: "hub", Existing: true})), want)
	}
}

func TestAnExistingNetworkReachesItsPeersBastionAndNeedsAWayOut(t *testing.T) {
	const other = "11111111-0000-0000-0000-000000000000"
	c := behindBastion(resources.Bastion{Name: "door", Group: "hub", Subscription: other, Existing: true})
	c.Network.Existing = true
	inspect := func(state, subnet string) string {
		s := newStub(t)
		s.on("GET /"+other+"/resourceGroups/hub/providers/Microsoft.Network/bastionHosts/door", answer(200, strings.Replace(readyBastion, "/net/", "/far/", 1)))
		s.on("GET /virtualNetworks/net", answer(200, `{"properties":{"subnets":[{"name":"a","properties":{"defaultOutboundAccess":false`+subnet+`}}],"virtualNetworkPeerings":[{"properties":{`+
			`"allowVirtualNetworkAccess":true,"peeringState":"`+state+`","remoteVirtualNetwork":{"id":"`+network+`virtualNetworks/FAR"}}}]}}`))
		return s.bastionFindings(c)
	}
	const nat = `,"natGateway":{"id":"n"}`
	equal(t, "", inspect("Connected", nat))
	says(t, inspect("Initiated", nat), "has no open peering")
	says(t, inspect("Connected", ""), "warning network head.subnet: subnet a gives head no way out", "gives gpu no way out")
}

func TestANewBastionNeedsRoomInSomebodysNetwork(t *testing.T) {
	holder := `,"ipConfigurations":[{"id":"` + groups + `hub/providers/Microsoft.Network/bastionHosts/theirs/bastionHostIpConfigurations/c"}]`
	inspect := func(properties string) string {
		s := newStub(t)
		s.put(groups+"rg", `{}`)
		s.put(network+"virtualNetworks/net", `{"properties":{"subnets":[{"name":"a","properties":{}},{"name":"AzureBastionSubnet","properties":{`+properties+`}}]}}`)
		return s.bastionFindings(behindBastion(resources.Bastion{Name: "door", Group: "rg"}))
	}
	equal(t, "", inspect(`"addressPrefix":"10.0.1.0/26"`))
	says(t, inspect(`"addressPrefix":"10.0.1.0/27"`), "bastion door.address_prefix", "has no AzureBastionSubnet of /26 or larger")
	says(t, inspect(`"addressPrefix":"10.0.1.0/26"`+holder), "only one bastion, and has bastionHosts/theirs in group hub")
}

func TestOnlyTheClustersOwnBastionIsPriced(t *testing.T) {
	row := func(meter string, price float64) string {
		return fmt.Sprintf(`{"meterName":%q,"retailPrice":%g,"type":"Consumption","unitOfMeasure":"1 Hour","currencyCode":"USD"}`, meter, price)
	}
	s := newStub(t)
	s.on("GET /retail/prices", answer(200, `{"Items":[`+row("Basic Gateway", 1)+","+row("Standard Gateway", 2)+","+row("Standard Additional Gateway", 3)+`]}`))
	c := behindBastion(resources.Bastion{Name: "door", Group: "rg"})
	c.Machines = nil
	equal(t, 2, s.Prices(t.Context(), c, "")["bastion door"].PerHour)
	says(t, s.requests[0], "serviceName%20eq%20%27Azure%20Bastion%27", "eastus")
	c.Network.Bastion.Existing = true
	equal(t, 0, len(s.Prices(t.Context(), c, "")))
}
