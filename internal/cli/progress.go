package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A progressBar counts bytes on stderr, if that is a terminal. Its methods never fail a transfer.
type progressBar struct {
	once sync.Once
	bar  *progressbar.ProgressBar // nil if none is shown
}

func (p *progressBar) set(done, total int64) {
	p.once.Do(func() {
		if total > 0 && isTerminal(os.Stderr) {
			p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(25),
				progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionShowCount(),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
		}
	})
	if p.bar != nil {
		_ = p.bar.Set64(min(done, total))
	}
}

func (p *progressBar) clear() {
	if p.once.Do(func() {}); p.bar != nil {
		_ = p.bar.Finish()
	}
}
