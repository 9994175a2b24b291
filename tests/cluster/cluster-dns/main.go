// Command cluster-dns is the test cluster's name server. It forwards nothing.
//
//	cluster-dns DOMAIN ADDRESS
//
// NAME.NAMESPACE.svc.cluster.local is that Service's address. DOMAIN and every name under it is
// ADDRESS, as a public name server would have it, but NAME-at-A-B-C-D.DOMAIN is A.B.C.D. No other
// name exists. While the API server is down or slow, a Service keeps its last address, as it does
// in CoreDNS.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	account       = "/var/run/secrets/kubernetes.io/serviceaccount/"
	headerSize    = 12
	serverFailure = 2
	noSuchName    = 3
)

var (
	serviceName = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc\.cluster\.local$`)
	ownAddress  = regexp.MustCompile(`^[a-z0-9-]+-at-(\d+-\d+-\d+-\d+)\.`)
	client      *http.Client
	lastKnown   sync.Map // by the name that was asked for
)

func main() {
	authority, err := os.ReadFile(account + "ca.crt")
	if err != nil {
		log.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	trust.RootCAs.AppendCertsFromPEM(authority)
	client = &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}

	socket, err := net.ListenPacket("udp", ":53")
	if err != nil {
		log.Fatal(err)
	}
	for {
		query := make([]byte, 1500)
		size, sender, err := socket.ReadFrom(query)
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			if reply := answer(query[:size]); reply != nil {
				socket.WriteTo(reply, sender)
			}
		}()
	}
}

// answer returns the reply to a query of one question, or nil if the query is cut short.
func answer(query []byte) []byte {
	var labels []string
	at := headerSize
	for at < len(query) && query[at] != 0 {
		next := min(at+1+int(query[at]), len(query))
		labels = append(labels, string(query[at+1:next]))
		at = next
	}
	end := at + 5 // the empty label, the type and the class
	if end > len(query) {
		return nil
	}
	wantsIPv4 := query[at+1] == 0 && query[at+2] == 1

	// The query's ID, the flags of an authoritative reply, one question and no records.
	reply := []byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}
	reply = append(reply, query[headerSize:end]...)
	address, err := lookUp(strings.ToLower(strings.Join(labels, ".")))
	switch {
	case err != nil:
		log.Print(err)
		reply[3] |= serverFailure
	case address == nil:
		reply[3] |= noSuchName
	case wantsIPv4:
		// One record: the question's name, type A, class IN, 5 seconds to live and 4 bytes.
		reply[7] = 1
		reply = append(reply, 0xC0, headerSize, 0, 1, 0, 1, 0, 0, 0, 5, 0, 4)
		reply = append(reply, address.To4()...)
	}
	return reply
}

func lookUp(name string) (net.IP, error) {
	if strings.HasSuffix("."+name, "."+os.Args[1]) {
		if parts := ownAddress.FindStringSubmatch(name); parts != nil {
			return net.ParseIP(strings.ReplaceAll(parts[1], "-", ".")), nil
		}
		return net.ParseIP(os.Args[2]), nil
	}
	parts := serviceName.FindStringSubmatch(name)
	if parts == nil {
		return nil, nil
	}
	last, known := lastKnown.Load(name)
	patience := 4 * time.Second
	if known {
		patience = 200 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	address, err := clusterIP(ctx, parts[2], parts[1])
	if err == nil {
		lastKnown.Store(name, address)
	} else if known {
		return last.(net.IP), nil
	}
	return address, err
}

func clusterIP(ctx context.Context, namespace, name string) (net.IP, error) {
	token, err := os.ReadFile(account + "token")
	if err != nil {
		return nil, err
	}
	server := os.Getenv("KUBERNETES_SERVICE_HOST")
	url := fmt.Sprintf("https://%s/api/v1/namespaces/%s/services/%s", server, namespace, name)
	request, _ := http.NewRequestWithContext(ctx, "GET", url, nil)
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var service struct{ Spec struct{ ClusterIP string } }
	err = json.NewDecoder(response.Body).Decode(&service)
	return net.ParseIP(service.Spec.ClusterIP), err
}
