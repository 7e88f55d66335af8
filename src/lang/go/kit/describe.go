package kit

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"
)

const (
	deepest     = 20
	mostValues  = 3000
	longestText = 16 << 10
	mostYielded = 100
)

type purpose int

const (
	// toRebuild describes an argument, with all that is needed to build it again.
	toRebuild purpose = iota
	// toCompare describes what a caller can see.
	toCompare
	// toCompareUntouched does so in the middle of a test, where none of the project's code may be run.
	toCompareUntouched
)

// seesPrivate is set by a server while it reads one of the package's variables.
var seesPrivate bool

// describer turns one Go value into plain data.
type describer struct {
	purpose  purpose
	room     int
	depth    int
	pointers map[place]bool
}

type place struct {
	address uintptr
	t       reflect.Type
}

type tooLarge struct{}

// wouldDisturb is the panic for a value that cannot be seen without running or consuming it.
type wouldDisturb struct{}

func describe(v reflect.Value, why purpose) (described value) {
	defer func() {
		if failure := recover(); failure == (tooLarge{}) {
			described = opaque("large value", "")
		} else if failure != nil {
			panic(failure)
		}
	}()
	return (&describer{purpose: why, room: mostValues, pointers: map[place]bool{}}).value(v)
}

func (d *describer) value(v reflect.Value) value {
	if d.room--; d.room < 0 {
		panic(tooLarge{})
	}
	if isNil(v) {
		return null
	}
	if d.depth++; d.depth > deepest {
		d.depth--
		return opaque("deep value", "")
	}
	defer func() { d.depth-- }()
	t := v.Type()
	switch v.Kind() {
	case reflect.Bool:
		return value{T: "bool", V: v.Bool()}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return value{T: "int", V: strconv.FormatInt(v.Int(), 10), Width: "i" + strconv.Itoa(t.Bits())}
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return value{T: "int", V: strconv.FormatUint(v.Uint(), 10), Width: "u" + strconv.Itoa(t.Bits())}
	case reflect.Float32, reflect.Float64:
		return value{T: "float", V: strconv.FormatFloat(v.Float(), 'g', -1, t.Bits())}
	case reflect.Complex64, reflect.Complex128:
		return opaque("complex", fmt.Sprint(v.Complex()))
	case reflect.String:
		return text(v.String())
	case reflect.Slice, reflect.Array:
		return d.sequence(v)
	case reflect.Map:
		return d.mapping(v)
	case reflect.Ptr:
		return d.pointer(v)
	case reflect.Interface:
		return d.dynamic(v)
	case reflect.Struct:
		if isOwn(t) {
			return d.record(addressable(v))
		}
		return d.foreign(addressable(v))
	case reflect.Func:
		if d.purpose != toRebuild && isIterator(t) {
			return d.yielded(v)
		}
	}
	return opaque(v.Kind().String(), "")
}

func isNil(v reflect.Value) bool {
	return canBeNil(v.Type()) && v.IsNil()
}

func canBeNil(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Ptr, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan:
		return true
	}
	return false
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	return held
}

// fieldAt can be read and set, even if it is not exported.
func fieldAt(record reflect.Value, index int) reflect.Value {
	f := record.Field(index)
	return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
}

func text(s string) value {
	if len(s) > longestText || !utf8.ValidString(s) {
		return octets("string", []byte(s))
	}
	return value{T: "text", V: s}
}

func octets(kind string, content []byte) value {
	if len(content) > longestText {
		return opaque(kind, fmt.Sprintf("%d bytes, CRC %08x", len(content), crc32.ChecksumIEEE(content)))
	}
	numbers := make([]int, len(content))
	for i, b := range content {
		numbers[i] = int(b)
	}
	return value{T: "bytes", Kind: kind, V: numbers}
}

// kind is empty for a type that no caller can name, which may therefore be renamed.
func (d *describer) kind(t reflect.Type) string {
	if d.purpose != toRebuild && isHidden(t) {
		return ""
	}
	if kind, ok := kinds[t]; ok {
		return kind
	}
	return spell(t)
}

func isHidden(t reflect.Type) bool {
	if t.Name() != "" {
		return t.PkgPath() != "" && !isExported(t.Name())
	}
	switch t.Kind() {
	case reflect.Map:
		return isHidden(t.Key()) || isHidden(t.Elem())
	case reflect.Ptr, reflect.Slice, reflect.Array:
		return isHidden(t.Elem())
	}
	return false
}

func (d *describer) sequence(v reflect.Value) value {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return octets("[]byte", v.Bytes())
	}
	described := value{T: "seq", Kind: d.kind(v.Type()), Fixed: v.Kind() == reflect.Array}
	for i := 0; i < v.Len(); i++ {
		described.Items = append(described.Items, d.value(v.Index(i)))
	}
	return described
}

func (d *describer) mapping(v reflect.Value) value {
	described := value{T: "map", Kind: d.kind(v.Type())}
	var order []string
	byText := map[string][2]value{}
	for entries := v.MapRange(); entries.Next(); {
		entry := [2]value{d.value(entries.Key()), d.value(entries.Value())}
		written, _ := json.Marshal(entry)
		order, byText[string(written)] = append(order, string(written)), entry
	}
	sort.Strings(order)
	for _, written := range order {
		described.Entries = append(described.Entries, byText[written])
	}
	return described
}

// Two pointers to one thing would be rebuilt as two things, so such an argument is not rebuilt.
func (d *describer) pointer(v reflect.Value) value {
	at := place{v.Pointer(), v.Type()}
	if d.pointers[at] {
		return opaque("shared pointer", "")
	}
	d.pointers[at] = true
	if d.purpose != toRebuild {
		defer delete(d.pointers, at)
	}
	return d.value(v.Elem())
}

// dynamic describes what an interface holds.
func (d *describer) dynamic(v reflect.Value) value {
	held := v.Elem()
	t := held.Type()
	if err, ok := held.Interface().(error); ok {
		return d.failure(err)
	}
	if d.purpose == toRebuild && t.Implements(contextType) {
		return value{T: "named", Name: "context.Background()"}
	}
	inner := d.value(held)
	isPlain := t == types["bool"] || t == types["int"] || t == types["float64"] || t == types["string"]
	hasKind := inner.T == "seq" || inner.T == "map" || inner.T == "bytes" || inner.T == "opaque"
	isStream := v.NumMethod() > 0 && !isOwn(pointee(t))
	if isPlain || isStream || d.kind(t) == "" || hasKind && t.Kind() != reflect.Ptr {
		return inner
	}
	return converted(spell(t), inner)
}

func (d *describer) failure(err error) value {
	if d.purpose != toRebuild {
		return opaque("error", "")
	}
	for name, sentinel := range sentinels {
		if reflect.TypeOf(err).Comparable() && err == sentinel {
			return value{T: "named", Name: name}
		}
	}
	if reflect.TypeOf(err).String() != "*errors.errorString" {
		return opaque("error", "")
	}
	return converted("error", text(err.Error()))
}

func (d *describer) record(v reflect.Value) value {
	t := v.Type()
	described := value{T: "record", Kind: d.kind(t)}
	for i := 0; i < t.NumField(); i++ {
		switch declared := t.Field(i); {
		case declared.Name == "_":
		case declared.IsExported() || seesPrivate:
			described.Fields = append(described.Fields, field{declared.Name, d.value(fieldAt(v, i))})
		case d.purpose == toRebuild:
			described.Private = append(described.Private, field{declared.Name, d.value(fieldAt(v, i))})
		case declared.Anonymous:
			described.Fields = append(described.Fields, d.value(fieldAt(v, i)).Fields...)
		}
	}
	if d.purpose != toRebuild {
		for _, g := range getters[t] {
			described.Fields = append(described.Fields, field{g.name, d.gotten(g, v.Addr())})
		}
	}
	return described
}

func (d *describer) gotten(g getter, owner reflect.Value) value {
	if d.purpose == toCompareUntouched {
		panic(wouldDisturb{})
	}
	results, failure := attempt(g.get, []reflect.Value{owner})
	if failure != nil {
		return opaque("panic", "")
	}
	return d.value(results[0])
}

// foreign describes a struct from outside the module. Its private fields may hold descriptors and
// locks, so they are never copied.
func (d *describer) foreign(v reflect.Value) value {
	t := v.Type()
	switch held := v.Addr().Interface().(type) {
	case *time.Time:
		return d.moment(*held)
	case *bytes.Buffer:
		return text(held.String())
	case *strings.Builder:
		return text(held.String())
	case *strings.Reader:
		return d.unread(held)
	case *bytes.Reader:
		return d.unread(held)
	case encoding.TextMarshaler:
		written, _ := held.MarshalText()
		switch {
		case t.String() == "big.Int" && len(written) < 36:
			return value{T: "int", V: string(written)}
		case t.String() == "big.Float" && d.purpose == toRebuild:
			return value{T: "float", V: string(written)}
		}
		return text(string(written))
	}
	isLock := t.PkgPath() == "sync" && t.Name() != "Map"
	if d.purpose == toRebuild && (isLock || v.IsZero()) {
		return zero
	}
	for i := 0; i < t.NumField(); i++ {
		if d.purpose == toRebuild && !t.Field(i).IsExported() && !v.Field(i).IsZero() {
			return opaque(t.String(), "")
		}
	}
	return d.record(v)
}

func (d *describer) moment(when time.Time) value {
	if d.purpose != toRebuild {
		return opaque("time.Time", when.Format(time.RFC3339Nano))
	}
	parts := []int64{when.Unix(), int64(when.Nanosecond())}
	if _, offset := when.Zone(); offset != 0 {
		parts = append(parts, int64(offset))
	}
	by := call{Function: "time.Unix"}
	for _, part := range parts {
		by.Args = append(by.Args, d.value(reflect.ValueOf(part)))
	}
	return value{T: "made", By: &by}
}

type sizedReader interface {
	Len() int
	Size() int64
	ReadAt([]byte, int64) (int, error)
}

// How far a reader was read depends on buffering, so that is not compared.
func (d *describer) unread(reader sizedReader) value {
	if d.purpose != toRebuild {
		return opaque("reader", "")
	}
	rest := make([]byte, reader.Len())
	reader.ReadAt(rest, reader.Size()-int64(len(rest)))
	return text(string(rest))
}

func isIterator(t reflect.Type) bool {
	if t.NumIn() != 1 || t.NumOut() != 0 || t.In(0).Kind() != reflect.Func {
		return false
	}
	return t.In(0).NumOut() == 1 && t.In(0).Out(0) == types["bool"]
}

func (d *describer) yielded(iterator reflect.Value) value {
	if d.purpose == toCompareUntouched {
		panic(wouldDisturb{})
	}
	described := value{T: "seq", Kind: "iterator"}
	yield := reflect.MakeFunc(iterator.Type().In(0), func(items []reflect.Value) []reflect.Value {
		described.Items = append(described.Items, together(items, d.purpose))
		return []reflect.Value{reflect.ValueOf(len(described.Items) < mostYielded)}
	})
	if _, failure := attempt(iterator, []reflect.Value{yield}); failure != nil {
		described.Items = append(described.Items, opaque("panic", ""))
	}
	return described
}

// together describes no value as null, one as itself, and several as a fixed sequence.
func together(values []reflect.Value, why purpose) value {
	all := value{T: "seq", Kind: "results", Fixed: true}
	for _, v := range values {
		all.Items = append(all.Items, describe(v, why))
	}
	switch len(values) {
	case 0:
		return null
	case 1:
		return all.Items[0]
	}
	return all
}

// outcomeOf takes a last result of type error as the function's way to refuse.
func outcomeOf(results []reflect.Value, why purpose) observation {
	if last := len(results) - 1; last >= 0 && results[last].Type() == errorType {
		if !results[last].IsNil() {
			return observation{Outcome: "refused", Kind: errorKind(results[last].Interface().(error))}
		}
		results = results[:last]
	}
	returned := together(results, why)
	return observation{Outcome: "returned", Value: &returned}
}
