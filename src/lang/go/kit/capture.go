package kit

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// A function that is called again and again with the same arguments is not watched for ever.
const mostAttempts = 10 * mostCaptured

// A part of a line leaves room for its prefix within one atomic write.
const longestPart = 4000

var capturing struct {
	sync.Mutex
	pipe     *os.File
	attempts map[string]int
	recorded map[string]map[string]bool
}

// Enter records a call, given pointers to its receiver, its parameters and its variadic parameter.
// What it returns must be deferred, with pointers to the call's results.
func Enter(id string, receiver, parameters, variadic []interface{}) (leave func(results ...interface{})) {
	leave = func(...interface{}) {}
	defer func() { _ = recover() }()
	if !isWanted(id) {
		return leave
	}
	c := callOf(id, receiver, parameters, variadic)
	if !isNew(c) {
		return leave
	}
	return func(results ...interface{}) {
		record := captured{Call: c}
		if !isUnwinding() {
			record.Seen = seenOf(results)
		}
		send(record)
	}
}

func isWanted(id string) bool {
	capturing.Lock()
	defer capturing.Unlock()
	if capturing.attempts == nil {
		capturing.attempts, capturing.recorded = map[string]int{}, map[string]map[string]bool{}
		capturing.pipe, _ = os.OpenFile(capturedPipe, os.O_WRONLY, 0)
	}
	capturing.attempts[id]++
	return capturing.pipe != nil && capturing.attempts[id] <= mostAttempts && len(capturing.recorded[id]) < mostCaptured
}

func isNew(c call) bool {
	written, err := json.Marshal(c)
	capturing.Lock()
	defer capturing.Unlock()
	if capturing.recorded[c.Function] == nil {
		capturing.recorded[c.Function] = map[string]bool{}
	}
	if err != nil || capturing.recorded[c.Function][string(written)] {
		return false
	}
	capturing.recorded[c.Function][string(written)] = true
	return true
}

func callOf(id string, receiver, parameters, variadic []interface{}) call {
	registry.RLock()
	defer registry.RUnlock()
	c := call{Function: id}
	for _, pointer := range receiver {
		described := describe(reflect.ValueOf(pointer).Elem(), toRebuild)
		c.Receiver = &described
	}
	for _, pointer := range parameters {
		c.Args = append(c.Args, argument(reflect.ValueOf(pointer).Elem()))
	}
	for _, pointer := range variadic {
		rest := reflect.ValueOf(pointer).Elem()
		for i := 0; i < rest.Len(); i++ {
			c.Args = append(c.Args, argument(rest.Index(i)))
		}
	}
	return c
}

func argument(v reflect.Value) value {
	described := describe(v, toRebuild)
	if described.T == "opaque" && v.Kind() == reflect.Func {
		return value{T: "stub"}
	}
	return described
}

// isUnwinding tells whether a panic or Goexit runs the deferred call, without stopping that as
// recover would.
func isUnwinding() bool {
	var callers [3]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == "runtime.gopanic" || frame.Function == "runtime.Goexit" {
			return true
		}
	}
	return false
}

func seenOf(pointers []interface{}) *observation {
	defer func() { _ = recover() }()
	registry.RLock()
	defer registry.RUnlock()
	var results []reflect.Value
	for _, pointer := range pointers {
		result := reflect.ValueOf(pointer).Elem()
		if result.Kind() == reflect.Chan {
			return nil
		}
		results = append(results, result)
	}
	seen := outcomeOf(results, toCompareUntouched)
	return &seen
}

func send(record captured) {
	line, err := json.Marshal(record)
	if err != nil || len(line) >= longestLine {
		return
	}
	// A stub does not answer as the test's own function did.
	if record.Seen != nil && strings.Contains(string(line), `{"t":"stub"`) {
		send(captured{Call: record.Call})
		return
	}
	capturing.Lock()
	defer capturing.Unlock()
	if len(line) <= longestPart {
		fmt.Fprintf(capturing.pipe, "%s\n", line)
		return
	}
	for ; len(line) > longestPart; line = line[longestPart:] {
		fmt.Fprintf(capturing.pipe, "%d+%s\n", os.Getpid(), line[:longestPart])
	}
	fmt.Fprintf(capturing.pipe, "%d=%s\n", os.Getpid(), line)
}
