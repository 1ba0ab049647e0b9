package settings

import "time"

// Files bounds uploads, downloads and the reading of documents. All are positive.
type Files struct {
	Size         Size     `toml:"size"`
	PerKey       Size     `toml:"per_key"`
	Total        Size     `toml:"total"`
	StartTime    Duration `toml:"start_time"`
	StallTime    Duration `toml:"stall_time"`
	KeepTime     Duration `toml:"keep_time"`
	DocumentSize Size     `toml:"document_size"`
	DocumentTime Duration `toml:"document_time"`
}

var defaultFiles = Files{
	Size:         Size{512 << 20},
	PerKey:       Size{2 << 30},
	Total:        Size{16 << 30},
	StartTime:    Duration{15 * time.Minute},
	StallTime:    Duration{time.Minute},
	KeepTime:     Duration{time.Hour},
	DocumentSize: Size{128 << 20},
	DocumentTime: Duration{20 * time.Second},
}
