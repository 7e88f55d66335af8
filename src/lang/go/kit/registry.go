package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"sort"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

type getter struct {
	name string
	get  reflect.Value
}

// The project's files fill these as they load. A test may already be running in a goroutine then.
var (
	registry   sync.RWMutex
	functions  = map[string][]reflect.Value{}
	isConstant = map[string]bool{}
	kinds      = map[reflect.Type]string{}
	getters    = map[reflect.Type][]getter{}
	types      = map[string]reflect.Type{}
	sentinels  = map[string]error{
		"io.EOF":                   io.EOF,
		"io.ErrUnexpectedEOF":      io.ErrUnexpectedEOF,
		"os.ErrNotExist":           os.ErrNotExist,
		"context.Canceled":         context.Canceled,
		"context.DeadlineExceeded": context.DeadlineExceeded,
	}
)

var (
	anyType     = reflect.TypeOf((*interface{})(nil)).Elem()
	errorType   = reflect.TypeOf((*error)(nil)).Elem()
	contextType = reflect.TypeOf((*context.Context)(nil)).Elem()
)

func init() {
	for _, sample := range []interface{}{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0),
		uint64(0), float32(0), 0.0, time.Time{}, time.Second,
	} {
		types[reflect.TypeOf(sample).String()] = reflect.TypeOf(sample)
	}
	types["byte"], types["rune"] = types["uint8"], types["int32"]
	types["any"], types["interface{}"], types["error"] = anyType, anyType, errorType
}

// Function makes a function or a method expression callable. A generic one is given several times.
func Function(id string, function interface{}) {
	functions[id] = append(functions[id], reflect.ValueOf(function))
}

// Constant makes a constant or a variable callable.
func Constant(id string, read func() interface{}) {
	Function(id, read)
	isConstant[id] = true
}

// Literal takes a nil pointer to a struct, and adds a function that makes one of its exported fields.
func Literal(id string, pointer interface{}) {
	t := reflect.TypeOf(pointer)
	var indexes []int
	var parameters []reflect.Type
	for i := 0; i < t.Elem().NumField(); i++ {
		if f := t.Elem().Field(i); f.IsExported() {
			indexes, parameters = append(indexes, i), append(parameters, f.Type)
		}
	}
	signature := reflect.FuncOf(parameters, []reflect.Type{t}, false)
	Function(id, reflect.MakeFunc(signature, func(fields []reflect.Value) []reflect.Value {
		made := reflect.New(t.Elem())
		for i, f := range fields {
			made.Elem().Field(indexes[i]).Set(f)
		}
		return []reflect.Value{made}
	}).Interface())
}

// Marshaller takes a nil pointer to a struct, and adds a function that marshals one to JSON.
func Marshaller(id string, pointer interface{}) {
	marshal := reflect.ValueOf(json.Marshal)
	results := []reflect.Type{marshal.Type().Out(0), errorType}
	signature := reflect.FuncOf([]reflect.Type{reflect.TypeOf(pointer)}, results, false)
	Function(id, reflect.MakeFunc(signature, marshal.Call).Interface())
}

// Type takes a nil pointer to one of the project's types, whose kind is "path:Name".
func Type(kind string, pointer interface{}) {
	registry.Lock()
	defer registry.Unlock()
	t := reflect.TypeOf(pointer).Elem()
	kinds[t], types[kind], types[t.Name()] = kind, t, t
}

// Getter takes a method that shows a struct's state and changes nothing, as (*T).Name.
func Getter(name string, method interface{}) {
	registry.Lock()
	defer registry.Unlock()
	owner := reflect.TypeOf(method).In(0).Elem()
	getters[owner] = append(getters[owner], getter{name + "()", reflect.ValueOf(method)})
}

// Sentinel takes a pointer to an exported variable, which counts if it holds an error.
func Sentinel(name string, pointer interface{}) {
	registry.Lock()
	defer registry.Unlock()
	if err, ok := reflect.ValueOf(pointer).Elem().Interface().(error); ok {
		sentinels[name] = err
	}
}

func isOwn(t reflect.Type) bool {
	path := t.PkgPath()
	return path == "" || path == "main" || path == module || strings.HasPrefix(path, module+"/")
}

func isExported(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Ptr {
		return t.Elem()
	}
	return t
}

var importPath = regexp.MustCompile(`[\w./~-]+/[\w~-]+\.|\bmain\.`)

// spell writes a type as its own package would.
func spell(t reflect.Type) string {
	switch {
	case t == anyType:
		return "interface{}"
	case t.Name() != "" && isOwn(t):
		return importPath.ReplaceAllString(t.Name(), "")
	case t.Name() != "":
		return t.String()
	case t.Kind() == reflect.Ptr:
		return "*" + spell(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[]" + spell(t.Elem())
	case t.Kind() == reflect.Map:
		return "map[" + spell(t.Key()) + "]" + spell(t.Elem())
	}
	return t.String()
}

// typeNamed undoes spell.
func typeNamed(name string) reflect.Type {
	switch {
	case types[name] != nil:
		return types[name]
	case strings.HasPrefix(name, "*"):
		return reflect.PtrTo(typeNamed(name[1:]))
	case strings.HasPrefix(name, "[]"):
		return reflect.SliceOf(typeNamed(name[2:]))
	case strings.HasPrefix(name, "map["):
		key, element, _ := strings.Cut(name[4:], "]")
		return reflect.MapOf(typeNamed(key), typeNamed(element))
	case strings.Contains(name, ":"):
		return typeNamed(name[strings.LastIndex(name, ":")+1:])
	}
	panic(unfit("no type is called " + name))
}

// errorKind lists what a caller can tell an error by: the sentinels that it wraps and, in brackets, the
// project's exported types. Then come its codes, such as a status. The message is no part of it.
func errorKind(err error) string {
	var words, codes []string
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			words = append(words, name)
		}
	}
	for depth := 0; err != nil && depth < deepest; depth++ {
		if t := pointee(reflect.TypeOf(err)); isOwn(t) && isExported(t.Name()) {
			words = append(words, "("+spell(reflect.TypeOf(err))+")")
		}
		if codes == nil {
			codes = codesOf(reflect.Indirect(reflect.ValueOf(err)))
		}
		err = errors.Unwrap(err)
	}
	sort.Strings(words)
	return strings.Join(append(append(words, "error"), codes...), " ")
}

func codesOf(failure reflect.Value) (codes []string) {
	if failure.Kind() != reflect.Struct {
		return nil
	}
	for _, name := range []string{"Code", "ExitCode", "Status", "StatusCode"} {
		declared, isThere := failure.Type().FieldByName(name)
		if !isThere || len(declared.Index) > 1 {
			continue
		}
		switch code := failure.Field(declared.Index[0]); {
		case reflect.Int <= code.Kind() && code.Kind() <= reflect.Uint64:
			codes = append(codes, fmt.Sprintf("%s=%d", name, code.Interface()))
		case code.Kind() == reflect.String && !strings.ContainsAny(code.String(), " :"):
			codes = append(codes, fmt.Sprintf("%s=%q", name, code.String()))
		}
	}
	return codes
}
