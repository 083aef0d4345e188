// Usage: guarded PORT
// An HTTP server whose handler needs a sync.Mutex. Another goroutine holds that for 60 ms at each SIGUSR1, and for good
// at SIGUSR2.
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
	for received := range signals {
		index.Lock()
		if received == syscall.SIGUSR2 {
			return
		}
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
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go rebuildIndex(signals)
	log.Fatal(http.ListenAndServe(":"+os.Args[1], http.HandlerFunc(answer)))
}
