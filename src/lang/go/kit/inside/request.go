package inside

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

type request struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Query   string            `json:"query"`
	Headers map[string]string `json:"headers"`
	Body    *string           `json:"body"`
}

// An adapter knows where one framework keeps the parts of a request.
type adapter interface {
	name() string
	request() *http.Request
	writer() http.ResponseWriter
	// parameters gives the names and values of the path's parameters, if the test has set any.
	parameters() [][2]string
	// values gives what the test has stored in the context, by key.
	values() map[interface{}]interface{}
	// serve runs the handler on the trial's request, and leaves the test's own as it was.
	serve(handler reflect.Value, t *trial)
}

// A trial is one request to make, and what comes of it.
type trial struct {
	request    *http.Request
	response   *recorder
	parameters map[string]string
	// values replace those in the context.
	values  map[interface{}]interface{}
	effects map[string]string
	// err is what the handler returned.
	err error
}

// answerer makes the function that gives the test this trial's answer.
func (t *trial) answerer(w http.ResponseWriter) func() error {
	return func() error {
		if t.err == nil {
			for name, values := range t.response.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(t.response.Code)
			w.Write(t.response.Body.Bytes())
		}
		return t.err
	}
}

type site struct {
	handler  reflect.Value
	adapter  adapter
	original *http.Request
	body     []byte
	// own is the test's request as the gate sees it. Its path holds the value of each parameter, in
	// the segment that places gives.
	own    request
	places map[string]int
	last   *trial
}

func newSite(handler reflect.Value, arguments []interface{}) *site {
	s := &site{handler: handler, adapter: adapterFor(arguments), places: map[string]int{}}
	// A test may call a handler with a context that has no request.
	r := s.adapter.request()
	if r == nil {
		r = httptest.NewRequest(http.MethodGet, "/", nil)
	}
	if r.Header.Get("Upgrade") != "" || r.Header.Get("Accept") == "text/event-stream" {
		panic("a stream has no end to wait for")
	}
	s.original, s.body = r, peekBody(r)
	s.own = request{Method: r.Method, Path: s.path(), Query: r.URL.RawQuery, Headers: map[string]string{}}
	for name, values := range r.Header {
		s.own.Headers[strings.ToLower(name)] = strings.Join(values, "; ")
	}
	if text := string(s.body); utf8.ValidString(text) {
		s.own.Body = &text
	}
	return s
}

func adapterFor(arguments []interface{}) adapter {
	if len(arguments) == 2 {
		return plainRequest{arguments[0].(http.ResponseWriter), arguments[1].(*http.Request)}
	}
	argument := reflect.ValueOf(arguments[0])
	if argument.Type().String() == "*gin.Context" {
		return ginContext{argument.Elem()}
	}
	return newEchoContext(argument)
}

// peekBody leaves the body to be read again.
func peekBody(r *http.Request) []byte {
	if r.Body == nil || r.Body == http.NoBody {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(setting.LargestBody)+1))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	if err != nil || len(body) > setting.LargestBody {
		panic("the body cannot be sent again")
	}
	return body
}

// path puts each parameter's value where the path has that value or the parameter's name, or else at
// its end. The gate then varies a parameter as it does any other part of a path.
func (s *site) path() string {
	segments := strings.Split("/"+strings.TrimPrefix(s.original.URL.EscapedPath(), "/"), "/")
	isTaken := map[int]bool{0: true}
	for _, parameter := range s.adapter.parameters() {
		name, value, at := parameter[0], url.PathEscape(parameter[1]), 0
		for at < len(segments) && (isTaken[at] || segments[at] != value && segments[at] != ":"+name) {
			at++
		}
		if at == len(segments) {
			segments = append(segments, "")
		}
		segments[at], s.places[name], isTaken[at] = value, at, true
	}
	return strings.Join(segments, "/")
}

func (s *site) newTrial(ctx context.Context, varied request) *trial {
	r, body := s.original.Clone(ctx), s.body
	t := &trial{request: r, response: &recorder{ResponseRecorder: httptest.NewRecorder()}}
	t.parameters, t.values, t.effects = map[string]string{}, s.valuesFor(varied), map[string]string{}
	// A handler that takes a framework's context never gets another method than its route's.
	if _, isPlain := s.adapter.(plainRequest); isPlain {
		r.Method = varied.Method
	}
	segments := strings.Split(varied.Path, "/")
	for name, at := range s.places {
		t.parameters[name], _ = url.PathUnescape(segments[at])
	}
	if varied.Path != s.own.Path {
		r.URL.Path, _ = url.PathUnescape(varied.Path)
		r.URL.RawPath = varied.Path
	}
	if r.URL.RawQuery = varied.Query; r.RequestURI != "" {
		r.RequestURI = r.URL.RequestURI()
	}
	r.Header = http.Header{}
	for name, value := range varied.Headers {
		r.Header.Set(name, value)
	}
	// A header that is not varied keeps its spelling and its several values.
	for name, values := range s.original.Header {
		if value, has := varied.Headers[strings.ToLower(name)]; has && value == strings.Join(values, "; ") {
			r.Header.Del(name)
			r.Header[name] = append([]string(nil), values...)
		}
	}
	r.Header.Del(userHeader)
	if varied.Body != nil {
		body = []byte(*varied.Body)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return t
}

// detached has the values of the test's context, but not its deadline, which the trials outlast.
type detached struct {
	context.Context
	values context.Context
}

func (d detached) Value(key interface{}) interface{} { return d.values.Value(key) }

func (s *site) send(c command, database *database) message {
	ctx, cancel := context.WithCancel(detached{context.Background(), s.original.Context()})
	defer cancel()
	t, hasReturned := s.newTrial(ctx, c.Request), make(chan bool, 1)
	s.last = t
	stopWatching, stopRecording := watchEffects(c.Slots), database.record()
	go func() {
		// A panic or t.Fatal gets the answer that a server would give.
		returned := false
		defer func() {
			_ = recover()
			hasReturned <- returned
		}()
		s.adapter.serve(s.handler, t)
		returned = true
	}()
	response := message{"status": 500, "headers": [][2]string{}, "body": "panic"}
	select {
	case returned := <-hasReturned:
		if returned {
			response = t.response.describe()
		}
	case <-time.After(setting.Seconds * time.Second):
		stopWatching()
		return message{"error": "it did not return"}
	}
	cancel()
	used, seen := stopRecording(), stopWatching()
	if t.response.isTooLarge {
		return message{"error": fmt.Sprintf("its answer is larger than %d bytes", setting.LargestBody)}
	}
	if used.leaked > 0 {
		t.effects["connections left in use"] = strconv.Itoa(used.leaked)
	}
	effects := message{}
	for _, some := range []map[string]string{t.effects, seen.effects} {
		for name, text := range some {
			effects[name] = message{"t": "text", "v": printable(text)}
		}
	}
	// A request that succeeds in changing something, and sends no SQL, wrote where the kit cannot look.
	isRead := s.adapter.request() != nil && (t.request.Method == http.MethodGet || t.request.Method == http.MethodHead)
	wroteUnseen := !isRead && t.response.Code < 400 && !used.isUsed && len(seen.effects) == 0
	return message{
		"response": response, "effects": effects, "slots": seen.slots, "queries": used.queries, "fakes": seen.told,
		"user": s.user(c.Request), "is_cut_off": seen.isCutOff || used.isElsewhere || wroteUnseen,
	}
}

type recorder struct {
	*httptest.ResponseRecorder
	isTooLarge bool
}

func (r *recorder) Write(content []byte) (int, error) {
	if r.Body.Len()+len(content) > setting.LargestBody {
		r.isTooLarge = true
		panic(http.ErrAbortHandler)
	}
	return r.ResponseRecorder.Write(content)
}

func (r *recorder) WriteString(text string) (int, error) { return r.Write([]byte(text)) }

func (r *recorder) describe() message {
	headers := [][2]string{}
	for name, values := range r.Result().Header {
		if name != "Set-Cookie" {
			values = []string{strings.Join(values, ", ")}
		}
		for _, value := range values {
			headers = append(headers, [2]string{name, value})
		}
	}
	return message{"status": r.Code, "headers": headers, "body": printable(r.Body.String())}
}

// printable loses no byte, as JSON would of what is not UTF-8.
func printable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}
