package kit

import (
	"bytes"
	"context"
	"encoding"
	"errors"
	"io"
	"reflect"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

// unfit is the panic for a value that cannot be built.
type unfit string

func need(holds bool, v value, t reflect.Type) {
	if !holds {
		panic(unfit("a " + v.T + " does not fit " + t.String()))
	}
}

// build makes a value of type t from plain data.
func build(v value, t reflect.Type) reflect.Value {
	built := reflect.New(t).Elem()
	switch {
	case v.T == "null":
		need(v.Kind == zero.Kind || canBeNil(t), v, t)
	case v.T == "made":
		built.Set(adapt(follow(v), t))
	case v.T == "named":
		built.Set(adapt(lookUp(v.Name), t))
	case v.T == "variant":
		need(len(v.Fields) == 1, v, t)
		built.Set(adapt(build(v.Fields[0].value, typeNamed(v.Name)), t))
	case t.Kind() == reflect.Interface:
		built.Set(adapt(standIn(v, t), t))
	case t.Kind() == reflect.Ptr:
		built.Set(build(v, t.Elem()).Addr())
	case t.Kind() == reflect.Func:
		built.Set(newStub(v, t).function)
	default:
		fill(built, v)
	}
	return built
}

func fill(built reflect.Value, v value) {
	t := built.Type()
	switch t.Kind() {
	case reflect.Bool:
		need(v.T == "bool", v, t)
		built.SetBool(v.V == true)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		n, err := strconv.ParseInt(digits(v), 10, t.Bits())
		need(err == nil, v, t)
		built.SetInt(n)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		n, err := strconv.ParseUint(digits(v), 10, t.Bits())
		need(err == nil, v, t)
		built.SetUint(n)
	case reflect.Float32, reflect.Float64:
		n, err := strconv.ParseFloat(digits(v), t.Bits())
		need(err == nil, v, t)
		built.SetFloat(n)
	case reflect.String:
		built.SetString(string(content(v, t)))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 && v.T != "seq" {
			built.SetBytes(content(v, t))
			return
		}
		built.Set(reflect.MakeSlice(t, len(v.Items), len(v.Items)))
		fillItems(built, v)
	case reflect.Array:
		fillItems(built, v)
	case reflect.Chan:
		need(v.T == "seq" && t.ChanDir() == reflect.RecvDir, v, t)
		channel := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, t.Elem()), len(v.Items))
		for _, item := range v.Items {
			channel.Send(build(item, t.Elem()))
		}
		channel.Close()
		built.Set(channel)
	case reflect.Map:
		need(v.T == "map", v, t)
		built.Set(reflect.MakeMap(t))
		for _, entry := range v.Entries {
			built.SetMapIndex(build(entry[0], t.Key()), build(entry[1], t.Elem()))
		}
	case reflect.Struct:
		fillStruct(built, v)
	default:
		need(false, v, t)
	}
}

// digits is empty for what is not a number.
func digits(v value) string {
	written, _ := v.V.(string)
	switch v.T {
	case "int", "float":
		return written
	case "char":
		r, _ := utf8.DecodeRuneInString(written)
		return strconv.Itoa(int(r))
	}
	return ""
}

// content has no spare capacity, so that slicing past its end fails as it might for a caller.
func content(v value, t reflect.Type) []byte {
	need(v.T == "text" || v.T == "bytes", v, t)
	written, _ := v.V.(string)
	all := []byte(written)
	numbers, _ := v.V.([]interface{})
	for _, number := range numbers {
		all = append(all, byte(number.(float64)))
	}
	return all[:len(all):len(all)]
}

func fillItems(built reflect.Value, v value) {
	need(v.T == "seq" && len(v.Items) == built.Len(), v, built.Type())
	for i, item := range v.Items {
		built.Index(i).Set(build(item, built.Type().Elem()))
	}
}

func fillStruct(built reflect.Value, v value) {
	t := built.Type()
	if v.T != "record" && v.T != "map" {
		need(!isOwn(t) && fillForeign(built.Addr().Interface(), v, t) == nil, v, t)
		return
	}
	given := map[string]value{}
	for _, f := range append(v.Fields, v.Private...) {
		given[f.name] = f.value
	}
	for _, entry := range v.Entries {
		given[string(content(entry[0], t))] = entry[1]
	}
	for i := 0; i < t.NumField(); i++ {
		declared := t.Field(i)
		if item, ok := given[declared.Name]; ok {
			fieldAt(built, i).Set(build(item, declared.Type))
			delete(given, declared.Name)
		} else {
			// Private state that was recorded from another layout would break this one's invariants.
			need(len(v.Private) == 0 || declared.Name == "_", v, t)
		}
	}
	need(len(given) == 0, v, t)
}

func fillForeign(pointer interface{}, v value, t reflect.Type) (err error) {
	written := []byte(digits(v))
	if len(written) == 0 {
		written = content(v, t)
	}
	switch target := pointer.(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText(written)
	case encoding.BinaryUnmarshaler:
		return target.UnmarshalBinary(written)
	case io.StringWriter:
		_, err = target.WriteString(string(written))
	case interface{ Reset(string) }:
		target.Reset(string(written))
	case interface{ Reset([]byte) }:
		target.Reset(written)
	default:
		need(false, v, t)
	}
	return err
}

// standIn chooses the type of a value that goes into an interface.
func standIn(v value, t reflect.Type) reflect.Value {
	if t.NumMethod() > 0 && (v.T == "text" || v.T == "bytes") {
		all := content(v, t)
		reader := bytes.NewReader(all)
		for _, candidate := range []interface{}{
			reader, io.NopCloser(reader), bytes.NewBuffer(all), errors.New(string(all)),
		} {
			if reflect.TypeOf(candidate).Implements(t) {
				return reflect.ValueOf(candidate)
			}
		}
	}
	name := v.Kind
	if name == "" {
		name = usualTypes[v.T]
	}
	need(name != "" && v.T != "opaque", v, t)
	return build(v, typeNamed(name))
}

var usualTypes = map[string]string{
	"bool": "bool", "int": "int", "float": "float64", "char": "rune", "text": "string",
	"bytes": "[]byte", "seq": "[]any", "map": "map[string]any",
}

func lookUp(name string) reflect.Value {
	if name == "context.Background()" {
		return reflect.ValueOf(context.Background())
	}
	if sentinel, ok := sentinels[name]; ok {
		return reflect.ValueOf(sentinel)
	}
	if readers := functions[name]; len(readers) > 0 && isConstant[name] {
		return readers[0].Call(nil)[0]
	} else if len(readers) > 0 {
		return readers[0]
	}
	panic(unfit("nothing is called " + name))
}

// adapt takes or follows a pointer, as Go does for a method's receiver.
func adapt(v reflect.Value, t reflect.Type) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	switch {
	case v.Type().AssignableTo(t):
		return v
	case v.Kind() == reflect.Ptr && !v.IsNil() && v.Type().Elem().AssignableTo(t):
		return v.Elem()
	case reflect.PtrTo(v.Type()).AssignableTo(t):
		return addressable(v).Addr()
	}
	panic(unfit(v.Type().String() + " does not fit " + t.String()))
}

// follow carries out a recipe.
func follow(recipe value) reflect.Value {
	made := addressable(start(*recipe.By))
	for _, step := range recipe.Then {
		prepared := prepare(step, &made)
		attempt(prepared.function, prepared.inputs)
	}
	return made
}

func start(by call) reflect.Value {
	if by.Function == "time.Unix" && len(by.Args) >= 2 {
		var parts [3]int64
		for i, part := range by.Args {
			parts[i] = build(part, types["int64"]).Int()
		}
		when := time.Unix(parts[0], parts[1]).UTC()
		if parts[2] != 0 {
			when = when.In(time.FixedZone("", int(parts[2])))
		}
		return reflect.ValueOf(when)
	}
	prepared := prepare(by, nil)
	results, failure := attempt(prepared.function, prepared.inputs)
	last := len(results) - 1
	if failure != nil || last < 0 || results[last].Type() == errorType && !results[last].IsNil() {
		panic(unfit(by.Function + " made nothing"))
	}
	return results[0]
}

// stub is a function argument that remembers its calls.
type stub struct {
	function reflect.Value
	lock     sync.Mutex
	count    int
	calls    []value
}

func newStub(v value, t reflect.Type) *stub {
	need(v.T == "stub", v, t)
	var turns [][]reflect.Value
	for _, returned := range v.Returns {
		turns = append(turns, resultsFrom(returned, t))
	}
	if len(turns) == 0 {
		turns = append(turns, resultsFrom(zero, t))
	}
	s := &stub{}
	s.function = reflect.MakeFunc(t, func(arguments []reflect.Value) []reflect.Value {
		s.lock.Lock()
		defer s.lock.Unlock()
		if s.count++; s.count <= mostYielded {
			given := value{T: "seq", Kind: "arguments", Fixed: true}
			for _, argument := range arguments {
				given.Items = append(given.Items, describe(argument, toCompare))
			}
			s.calls = append(s.calls, given)
		}
		return turns[(s.count-1)%len(turns)]
	})
	return s
}

// resultsFrom leaves a last result of type error nil, unless it is the only one.
func resultsFrom(v value, t reflect.Type) (results []reflect.Value) {
	given := []value{v}
	if t.NumOut() > 1 && v.T == "seq" && v.Kind == "results" {
		given = v.Items
	}
	for i := 0; i < t.NumOut(); i++ {
		if i == len(given) {
			given = append(given, zero)
		}
		results = append(results, build(given[i], t.Out(i)))
	}
	return results
}

func (s *stub) seen() value {
	s.lock.Lock()
	defer s.lock.Unlock()
	return value{T: "seq", Kind: "calls", Items: s.calls}
}
