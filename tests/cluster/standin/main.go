// Command standin plays the sidecars that cannot be installed in the test cluster. Each keeps the
// method, path, port, status code and exit code of the real one, and listens on localhost only.
//
//	standin KIND [-flag=value...]
//	pilot-agent request POST /quitquitquit
//
// STANDIN picks a fault: "hang" (the exec never returns), "deaf" (accepts the request and keeps
// running) or "no-envoy" (a proxyless Istio agent, with port 15020 alone).
package main

import (
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var fault = os.Getenv("STANDIN")

func main() {
	if filepath.Base(os.Args[0]) == "pilot-agent" {
		request(os.Args[2], os.Args[3])
		return
	}
	termCode := 0
	switch os.Args[1] {
	case "istio":
		if fault != "no-envoy" {
			serve("15000", "/quitquitquit", 200, true)
		}
		serve("15020", "/quitquitquit", 200, true)
	case "linkerd":
		serve("4191", "/shutdown", 200, os.Getenv("LINKERD2_PROXY_SHUTDOWN_ENDPOINT_ENABLED") == "true")
	case "vault":
		serve(flag("port", "8200"), "/agent/v1/quit", 200, flag("quit", "") == "true")
	case "dapr":
		serve(flag("dapr-http-port", "3500"), "/v1.0/shutdown", 204, true)
	case "consul":
		serve(flag("graceful-port", "20300"), "/graceful_shutdown", 200, true)
	case "alloydb":
		serve(flag("admin-port", "9091"), "/quitquitquit", 200, flag("quitquitquit", "") == "true")
		if flag("exit-zero-sigterm", "") != "true" {
			termCode = 143
		}
	case "cloud-sql-v1", "idle":
	default:
		panic("unknown kind " + os.Args[1])
	}
	term := make(chan os.Signal, 1)
	signal.Notify(term, syscall.SIGTERM)
	<-term
	end("TERM", termCode)
}

func flag(name, fallback string) string {
	for _, arg := range os.Args[2:] {
		if key, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "="); key == name {
			if hasValue {
				return value
			}
			return "true"
		}
	}
	return fallback
}

func serve(port, path string, status int, enabled bool) {
	go http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != path || !enabled:
			w.WriteHeader(404)
		case r.Method != "POST":
			w.WriteHeader(405)
		default:
			w.WriteHeader(status)
			if fault != "deaf" {
				cause := fmt.Sprintf("%s:%s", r.UserAgent(), port)
				time.AfterFunc(50*time.Millisecond, func() { end(cause, 0) })
			}
		}
	}))
}

// end leaves the cause and the time in the container's status, where the tests read them.
func end(cause string, code int) {
	os.WriteFile("/dev/termination-log", fmt.Appendf(nil, "%s %d", cause, time.Now().UnixMilli()), 0o644)
	os.Exit(code)
}

func request(method, path string) {
	if fault == "hang" {
		time.Sleep(time.Hour)
	}
	r, _ := http.NewRequest(method, "http://127.0.0.1:15000"+path, nil)
	r.Header.Set("User-Agent", "pilot-agent")
	if _, err := http.DefaultClient.Do(r); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(255)
	}
}
