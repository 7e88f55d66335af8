// Package inside is copied into a disposable view of a Go module, where it stops the tests at each
// request and takes the gate's commands. compare/inside/protocol.rs describes the messages.
//
// A Go process cannot fork, so a trial runs in the test's own process and its changes to memory stay.
//
// The package keeps to the language of Go 1.11 and the library of Go 1.19. It imports no framework or
// driver, and changes nothing in the standard library, so the build cache stays warm.
package inside

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

type message map[string]interface{}

type command struct {
	Do         string
	Statements []string
	Request    request
	User       *string
	Name       string
	Number     int
	Later      int64
	Slots      map[string]interface{}
}

var setting struct {
	Clock       float64
	Seed        uint64
	Seconds     time.Duration
	MostVisits  int `json:"most_visits"`
	LargestBody int `json:"largest_body"`
}

var tests struct {
	sync.Mutex
	// turn is the locked file by which test binaries take turns. Without it there are no sites.
	turn    *os.File
	folder  string
	running string
	visits  map[string]int
}

// isHandling is set during a request of the test's, because what that calls in turn is no site.
var isHandling atomic.Bool

var probes []func(test string)

// Probes takes the function that tells one file's probes which test to report.
func Probes(rename func(test string)) bool {
	probes = append(probes, rename)
	return true
}

func renameProbes(test string) {
	for _, rename := range probes {
		rename(test)
	}
}

// Begin is called as each test file loads. It waits until the tests of other packages have ended,
// since they may share a database.
func Begin() bool {
	// Only the go command passes this flag, so a test that runs its own binary does not wait for itself.
	if tests.turn != nil || !strings.Contains(strings.Join(os.Args, " "), "-test.paniconexit0") {
		return false
	}
	for i, argument := range os.Args {
		if strings.HasPrefix(argument, "-test.timeout=") {
			os.Args[i] = "-test.timeout=0"
		}
	}
	must(json.Unmarshal([]byte(os.Getenv("INVIGIL_SETTING")), &setting))
	turn, err := os.OpenFile("/tmp/.invigil-turn", os.O_RDWR|os.O_CREATE, 0600)
	must(err)
	must(syscall.Flock(int(turn.Fd()), syscall.LOCK_EX))
	// The file is not empty if a process died at a site. The gate still waits for that one's answer.
	if count, _ := turn.ReadAt(make([]byte, 1), 0); count > 0 {
		os.Exit(1)
	}
	tests.turn, tests.visits = turn, map[string]int{}
	tests.folder, _ = os.Getwd()
	stopClock()
	seedRandomness()
	watchFetches()
	return true
}

// Test takes a *testing.T or a suite that has one. What it returns must be deferred.
func Test(subject interface{}) (leave func()) {
	t, _ := subject.(*testing.T)
	if suite, ok := subject.(interface{ T() *testing.T }); ok {
		t = suite.T()
	}
	tests.Lock()
	defer tests.Unlock()
	outer := tests.running
	if t == nil || tests.turn == nil || t.Name() == outer {
		return func() {}
	}
	tests.running = t.Name()
	setMoment(0, t.Name())
	return func() {
		tests.Lock()
		defer tests.Unlock()
		tests.running = outer
		setMoment(0, "after "+t.Name())
	}
}

// Handler makes a site of each request to a router that a test calls or serves.
func Handler(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { Serve(handler, w, r) }
}

// Serve calls a handler with its arguments, after the gate has made its trials of that request.
func Serve(handler interface{}, arguments ...interface{}) error {
	function := reflect.ValueOf(handler)
	if isHandling.CompareAndSwap(false, true) {
		defer isHandling.Store(false)
		if answer := stop(function, arguments); answer != nil {
			return answer()
		}
	}
	return errorOf(call(function, arguments...))
}

// stop gives nil, unless one of the trials takes the place of the test's own request.
func stop(handler reflect.Value, arguments []interface{}) (answer func() error) {
	tests.Lock()
	defer tests.Unlock()
	test, number := tests.running, tests.visits[tests.running]
	if test == "" {
		return nil
	}
	tests.visits[test]++
	defer setMoment(number+1, fmt.Sprint(test, " ", number))
	if number >= setting.MostVisits {
		return nil
	}
	// A request or a context that the kit cannot take apart is no site, and no concern of the test's.
	defer func() { _ = recover() }()
	site := newSite(handler, arguments)
	database := openDatabase()
	commands, err := os.Open("/run/invigil/commands")
	must(err)
	defer commands.Close()
	replies, err := os.OpenFile("/run/invigil/replies", os.O_WRONLY, 0)
	must(err)
	defer replies.Close()
	defer silence(syscall.Stdout)()
	defer silence(syscall.Stderr)()
	must(tests.turn.Truncate(1))

	// Two packages may have tests of one name, so the folder is part of the site's id.
	found := message{"test": test, "function": tests.folder, "number": number}
	found["request"], found["client"], found["database"] = site.own, site.adapter.name(), database.dialect()
	found["user"], found["handler"] = site.user(site.own), runtime.FuncForPC(handler.Pointer()).Name()
	reply := message{"site": found}
	for asked := json.NewDecoder(commands); ; {
		must(json.NewEncoder(replies).Encode(reply))
		var c command
		must(asked.Decode(&c))
		switch reply = (message{}); c.Do {
		case "begin":
			database.begin()
		case "end":
			database.end()
			changes := takeFileChanges()
			for i := range changes {
				changes[len(changes)-1-i]()
			}
			reply["ended"] = true
		case "keep":
			answer = site.last.answerer(site.adapter.writer())
			takeFileChanges()
		case "sql":
			reply = database.run(c.Statements)
		case "log-in":
			reply = site.logIn(c.Request, c.User)
		case "send":
			setMoment(number+1+c.Number, fmt.Sprint("send ", setting.Seed, " ", c.Number))
			wall.Add(c.Later * int64(time.Second))
			renameProbes(c.Name)
			reply = site.send(c, database)
			renameProbes("")
		default:
			must(tests.turn.Truncate(0))
			return answer
		}
	}
}

// silence keeps the application's logging of hundreds of trials out of the run's log.
func silence(descriptor int) (undo func()) {
	kept, err := syscall.Dup(descriptor)
	must(err)
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(err)
	defer nowhere.Close()
	must(syscall.Dup3(int(nowhere.Fd()), descriptor, 0))
	return func() {
		must(syscall.Dup3(kept, descriptor, 0))
		must(syscall.Close(kept))
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
