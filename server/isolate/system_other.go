//go:build !linux

package isolate

import "os"

func executable() (string, error) { return os.Executable() }

// limitAddressSpace does nothing on systems that lack or ignore such a limit.
// There, [watch] alone bounds memory.
func limitAddressSpace(int64) error { return nil }
