// Command firewall enforces NetworkPolicies on the test cluster's node. It runs kube-router's
// policy controller, without the routing and the service proxy that the whole program brings.
package main

import (
	"log"
	"os"
	"strings"
	"sync"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	"github.com/cloudnativelabs/kube-router/v2/pkg/utils"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	folder := os.Getenv("CLUSTER_DIR")
	if folder == "" {
		log.Fatal("this rewrites the firewall, so it runs only inside with-cluster")
	}
	access, err := clientcmd.BuildConfigFromFlags("", folder+"/kubeconfig")
	check(err)
	client, err := kubernetes.NewForConfig(access)
	check(err)

	config := options.NewKubeRouterConfig()
	config.EnableIPv4 = true
	config.HostnameOverride = "node1"
	config.ClusterIPCIDRs = []string{"10.96.0.0/24"}
	iptables, ipsets, err := netpol.NewIPTablesHandlers(config)
	check(err)
	for family, handler := range ipsets {
		ipsets[family] = withoutIstio{handler}
	}

	never := make(chan struct{})
	factory := informers.NewSharedInformerFactory(client, 0)
	pods := factory.Core().V1().Pods().Informer()
	namespaces := factory.Core().V1().Namespaces().Informer()
	policies := factory.Networking().V1().NetworkPolicies().Informer()
	factory.Start(never)
	factory.WaitForCacheSync(never)

	controller, err := netpol.NewNetworkPolicyController(
		client, config, pods, policies, namespaces, &sync.Mutex{}, iptables, ipsets)
	check(err)
	subscribe(pods, controller.PodEventHandler)
	subscribe(namespaces, controller.NamespaceEventHandler)
	subscribe(policies, controller.NetworkPolicyEventHandler)

	// The controller blocks unless its heartbeats are read.
	heartbeats := make(chan *healthcheck.ControllerHeartbeat)
	go func() {
		for range heartbeats {
		}
	}()
	var running sync.WaitGroup
	running.Add(1)
	controller.Run(heartbeats, never, &running)
}

// The controller reads every ipset and writes them all back. That would drop the pods that Istio's
// CNI agent has added to its own meanwhile, and their probes would fail.
type withoutIstio struct{ utils.IPSetHandler }

func (handler withoutIstio) Save() error {
	err := handler.IPSetHandler.Save()
	for name := range handler.Sets() {
		if strings.HasPrefix(name, "istio-") {
			delete(handler.Sets(), name)
		}
	}
	return err
}

func subscribe(informer cache.SharedIndexInformer, handler cache.ResourceEventHandler) {
	_, err := informer.AddEventHandler(handler)
	check(err)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
