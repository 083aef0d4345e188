// Spends its time on its thread's own stack, to which Go switches for a call of C.
package main

// static volatile long sink;
// void spin_in_c(void) { for (long i = 0; i < 400000000; i++) sink = i; }
import "C"

import "syscall"

//go:noinline
func plantedCaller() {
	C.spin_in_c()
}

//go:noinline
func plantedSleeper() {
	for i := 0; i < 100; i++ {
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 1000000}, nil)
	}
}

func main() {
	plantedCaller()
	plantedSleeper()
}
