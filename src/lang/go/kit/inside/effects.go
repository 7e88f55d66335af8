package inside

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// watched is what a send did beyond its answer and its rows.
type watched struct {
	effects  map[string]string
	slots    message
	isCutOff bool
	// files has each file that it wrote or removed, or tried to: a test may have left the file out.
	files map[string]bool
	// told has the arguments of each call of each fake.
	told map[string][][]message
}

const (
	noFile     = "removed"
	slotPrefix = `os.Getenv("`
	slotSuffix = `")`
)

// digits are what differs between the temporary folders of two runs.
var digits = regexp.MustCompile("[0-9]+")

var watching struct {
	sync.Mutex
	// send is nil between sends.
	send *watched
	// undo puts back the files that the trial changed, if run from last to first.
	undo []func()
}

func duringSend(note func(send *watched)) {
	watching.Lock()
	defer watching.Unlock()
	if watching.send != nil {
		note(watching.send)
	}
}

// watchEffects also gives the environment variables the values of their slots, until it is stopped.
func watchEffects(slots map[string]interface{}) (stop func() *watched) {
	own := map[string]interface{}{}
	for slot, value := range slots {
		name := strings.TrimSuffix(strings.TrimPrefix(slot, slotPrefix), slotSuffix)
		own[name] = variable(name)
		setVariable(name, value)
	}
	send := &watched{effects: map[string]string{}, slots: message{}, files: map[string]bool{}, told: map[string][][]message{}}
	watching.Lock()
	defer watching.Unlock()
	watching.send = send
	return func() *watched {
		watching.Lock()
		defer watching.Unlock()
		watching.send = nil
		for name, value := range own {
			setVariable(name, value)
		}
		for path := range send.files {
			folder, name := filepath.Split(path)
			send.effects["file "+digits.ReplaceAllString(folder, "")+name] = contentOf(path)
		}
		return send
	}
}

func variable(name string) interface{} {
	if value, isSet := os.LookupEnv(name); isSet {
		return value
	}
	return nil
}

func setVariable(name string, value interface{}) {
	if os.Unsetenv(name); value != nil {
		os.Setenv(name, fmt.Sprint(value))
	}
}

// Variable wraps the name of an environment variable that the project is about to read.
func Variable(name string) string {
	duringSend(func(send *watched) { send.slots[slotPrefix+name+slotSuffix] = variable(name) })
	return name
}

func contentOf(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return noFile
	}
	return string(content)
}

// File wraps the path of a file that the project is about to write or remove.
func File(path string) string {
	duringSend(func(send *watched) {
		info, err := os.Stat(path)
		if send.files[path] || err == nil && !info.Mode().IsRegular() {
			return
		}
		before := contentOf(path)
		send.files[path] = true
		watching.undo = append(watching.undo, func() {
			if err != nil {
				os.Remove(path)
			} else if contentOf(path) != before {
				os.WriteFile(path, []byte(before), info.Mode())
			}
		})
	})
	return path
}

func takeFileChanges() (undo []func()) {
	watching.Lock()
	defer watching.Unlock()
	undo, watching.undo = watching.undo, nil
	return undo
}

// Refuse wraps the program, folder or address of a call that could not be undone. In a send that is
// noted, and replaced by a name that makes the call fail.
func Refuse(target string) string {
	duringSend(func(send *watched) {
		send.effects["reaches for"] += target + " "
		send.isCutOff, target = true, "\x00"
	})
	return target
}

// watchFetches notes each request that goes out through the default transport, which asks its Proxy
// function about every one. The sandbox has only the tests' own servers, whose ports vary.
func watchFetches() {
	transport, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return
	}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		var body []byte
		if r.GetBody != nil {
			if reader, err := r.GetBody(); err == nil {
				body, _ = io.ReadAll(io.LimitReader(reader, int64(setting.LargestBody)))
			}
		}
		duringSend(func(send *watched) {
			send.effects[r.Method+" to "+r.URL.Hostname()+r.URL.Path] += r.URL.RawQuery + " " + string(body) + "\n"
			// The body or the rest of the handler's way cannot be seen.
			isLocal := r.URL.Hostname() == "localhost" || strings.HasPrefix(r.URL.Hostname(), "127.")
			send.isCutOff = send.isCutOff || !isLocal || r.GetBody == nil && r.Body != nil
		})
		return nil, nil
	}
}
