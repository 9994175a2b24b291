// Command echo-server answers each request with what it got, as JSON. It serves HTTP on 8080 and
// TLS on 8443.
//
//	echo-server NAME
//
// The query `delay=2s` holds the answer back, and `fail=2` gives 500 to the first two requests for
// that exact URL.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	lock     sync.Mutex
	attempts = map[string]int{}
)

func main() {
	http.HandleFunc("/", echo)
	go func() { log.Fatal(http.ListenAndServeTLS(":8443", "/tls/tls.crt", "/tls/tls.key", nil)) }()
	log.Fatal(http.ListenAndServe(":8080", nil))
}

func echo(w http.ResponseWriter, r *http.Request) {
	lock.Lock()
	attempts[r.RequestURI]++
	attempt := attempts[r.RequestURI]
	lock.Unlock()

	if delay, err := time.ParseDuration(r.URL.Query().Get("delay")); err == nil {
		time.Sleep(delay)
	}
	headers := map[string]string{}
	for name, values := range r.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	sni := ""
	if r.TLS != nil {
		sni = r.TLS.ServerName
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Echo", os.Args[1])
	if failures, _ := strconv.Atoi(r.URL.Query().Get("fail")); attempt <= failures {
		w.WriteHeader(http.StatusInternalServerError)
	}
	json.NewEncoder(w).Encode(map[string]any{
		"service": os.Args[1],
		"method":  r.Method,
		"host":    r.Host,
		"path":    r.RequestURI,
		"headers": headers,
		"sni":     sni,
		"attempt": attempt,
	})
}
