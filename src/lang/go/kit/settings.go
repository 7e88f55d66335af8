package kit

import "time"

// The gate writes this file anew for each module. These values only let the kit be checked alone.
const (
	module       = ""
	callsPipe    = ""
	answersPipe  = ""
	capturedPipe = ""
	callTime     = 1 * time.Millisecond
	longestLine  = 1
	mostCaptured = 1
)
