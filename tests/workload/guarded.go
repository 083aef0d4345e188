// An HTTP server on port 80 whose handler needs a sync.Mutex. At each SIGUSR1, another goroutine holds that for 60 ms.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

var index sync.Mutex

// It sleeps, so that no thread shows what the handlers wait for.
func rebuildIndex(signals <-chan os.Signal) {
	for range signals {
		index.Lock()
		time.Sleep(60 * time.Millisecond)
		index.Unlock()
	}
}

func answer(reply http.ResponseWriter, _ *http.Request) {
	index.Lock()
	defer index.Unlock()
	io.WriteString(reply, "hello")
}

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go rebuildIndex(signals)
	log.Fatal(http.ListenAndServe(":80", http.HandlerFunc(answer)))
}
