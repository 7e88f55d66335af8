package kit

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Serve answers calls until the process is killed.
func Serve() {
	calls, err := os.Open(callsPipe)
	must(err)
	answers, err := os.OpenFile(answersPipe, os.O_WRONLY, 0)
	must(err)
	printed := divertOutput()
	debug.SetMaxStack(64 << 20)
	var underWay atomic.Uint64
	go endSlowCalls(&underWay)
	fmt.Fprintln(answers, "ready")

	requests, variables := json.NewDecoder(calls), os.Environ()
	for count := uint64(1); ; count++ {
		var asked request
		must(requests.Decode(&asked))
		underWay.Store(count)
		rand.Seed(1 + asked.Seed)
		seesPrivate = asked.Private
		seen := observe(asked.Call, printed)
		line, err := json.Marshal(answer{asked.ID, putBack(variables), seen})
		underWay.Store(0)
		if err != nil || len(line) >= longestLine {
			line, _ = json.Marshal(answer{asked.ID, false, observation{Outcome: "unfit", Why: "its result is too large"}})
		}
		_, err = answers.Write(append(line, '\n'))
		must(err)
	}
}

// putBack restores the environment, so that the same write shows again. It says whether it had to.
func putBack(variables []string) bool {
	if reflect.DeepEqual(os.Environ(), variables) {
		return false
	}
	os.Clearenv()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
	return true
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// A goroutine cannot be stopped, so a slow call ends the process.
func endSlowCalls(underWay *atomic.Uint64) {
	var watched uint64
	var since time.Duration
	for range time.Tick(callTime / 10) {
		var usage syscall.Rusage
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		used := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		if current := underWay.Load(); current != watched || current == 0 {
			watched, since = current, used
		} else if used-since > callTime {
			os.Exit(1)
		}
	}
}

// output is the file that stands in for standard output.
type output struct{ file *os.File }

func divertOutput() output {
	file, err := os.CreateTemp("", "")
	must(err)
	must(os.Remove(file.Name()))
	must(syscall.Dup3(int(file.Fd()), 1, 0))
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(err)
	must(syscall.Dup3(int(nowhere.Fd()), 2, 0))
	return output{file}
}

// take returns the start of what has been printed since it was last called.
func (o output) take() string {
	var start [4096]byte
	count, _ := o.file.ReadAt(start[:], 0)
	if count > 0 {
		must(o.file.Truncate(0))
		_, err := o.file.Seek(0, 0)
		must(err)
	}
	return strings.ToValidUTF8(string(start[:count]), "?")
}

func observe(c call, printed output) (seen observation) {
	defer func() {
		if failure := recover(); failure != nil {
			seen = observation{Outcome: "unfit", Why: fmt.Sprint(failure)}
		}
	}()
	prepared := prepare(c, nil)
	printed.take()
	results, failure := attempt(prepared.function, prepared.inputs)
	switch _, isAccident := failure.(runtime.Error); {
	case isAccident:
		seen = observation{Outcome: "crashed", Kind: "runtime.Error"}
	case failure != nil:
		seen = observation{Outcome: "refused", Kind: "panic"}
	case isConstant[c.Function]:
		seen = outcomeOf([]reflect.Value{unwrapped(results[0])}, toCompare)
	default:
		seen = outcomeOf(drained(results), toCompare)
	}
	seen.Output = printed.take()
	for i, input := range prepared.inputs {
		seen.After = append(seen.After, afterwards(input, prepared.stubs[i]))
	}
	return seen
}

// unwrapped takes a constant out of the interface that its reader returns it in.
func unwrapped(v reflect.Value) reflect.Value {
	if _, isError := v.Interface().(error); isError || v.IsNil() {
		return v
	}
	return v.Elem()
}

// drained replaces each receive-only channel by a slice of its first items.
func drained(results []reflect.Value) []reflect.Value {
	for i, result := range results {
		if t := result.Type(); t.Kind() == reflect.Chan && t.ChanDir() == reflect.RecvDir && !result.IsNil() {
			results[i] = reflect.MakeSlice(reflect.SliceOf(t.Elem()), 0, 0)
			for results[i].Len() < mostYielded {
				item, isOpen := result.Recv()
				if !isOpen {
					break
				}
				results[i] = reflect.Append(results[i], item)
			}
		}
	}
	return results
}

func afterwards(input reflect.Value, s *stub) value {
	switch input.Kind() {
	case reflect.Func:
		if s != nil {
			return s.seen()
		}
	case reflect.Ptr, reflect.Slice, reflect.Map, reflect.Interface, reflect.Struct:
		return describe(input, toCompare)
	}
	return null
}

// attempt calls a function, and returns its results or what it panicked with.
func attempt(function reflect.Value, inputs []reflect.Value) (results []reflect.Value, failure interface{}) {
	failure = "panic(nil)"
	defer func() {
		if recovered := recover(); recovered != nil {
			failure = recovered
		}
	}()
	return function.Call(inputs), nil
}

type preparedCall struct {
	function reflect.Value
	// The receiver is the first, if there is one.
	inputs []reflect.Value
	stubs  map[int]*stub
}

// prepare builds a call's inputs for the first instance of its function that they fit. A step of a
// recipe is given its receiver.
func prepare(c call, receiver *reflect.Value) preparedCall {
	var failure interface{} = unfit(c.Function + " is not in this build")
	for _, function := range functions[c.Function] {
		var prepared preparedCall
		func() {
			defer func() { failure = recover() }()
			prepared = prepareFor(function, c, receiver)
		}()
		if failure == nil {
			return prepared
		}
	}
	panic(failure)
}

func prepareFor(function reflect.Value, c call, receiver *reflect.Value) preparedCall {
	t, given := function.Type(), c.Args
	prepared := preparedCall{function: function, stubs: map[int]*stub{}}
	if receiver != nil {
		prepared.inputs = append(prepared.inputs, adapt(*receiver, t.In(0)))
	} else if c.Receiver != nil {
		given = append([]value{*c.Receiver}, given...)
	}
	count, fixed := len(prepared.inputs)+len(given), t.NumIn()
	if t.IsVariadic() {
		fixed--
	}
	if count < fixed || count > fixed && !t.IsVariadic() {
		panic(unfit("it takes another number of arguments"))
	}
	for _, v := range given {
		index := len(prepared.inputs)
		var wanted reflect.Type
		if index < fixed {
			wanted = t.In(index)
		} else {
			wanted = t.In(fixed).Elem()
		}
		if v.T == "stub" && wanted.Kind() == reflect.Func {
			prepared.stubs[index] = newStub(v, wanted)
			prepared.inputs = append(prepared.inputs, prepared.stubs[index].function)
		} else {
			prepared.inputs = append(prepared.inputs, build(v, wanted))
		}
	}
	return prepared
}
