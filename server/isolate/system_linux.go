package isolate

import (
	"fmt"
	"os"
	"syscall"
)

// executable names the running binary even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// reserve is address space that the runtime takes without using it: the heap
// grows by arenas of 64 MiB, and threads have stacks.
const reserve = 128 << 20

// limitAddressSpace has the kernel refuse an allocation that is so large that
// it would do harm before [watch] saw it.
func limitAddressSpace(memory int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+uint64(memory)+reserve)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}
