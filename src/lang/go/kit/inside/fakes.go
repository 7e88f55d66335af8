package inside

import (
	"fmt"
	"net/http"
	"reflect"
	"sort"
	"strings"
	"time"
)

const (
	mostCallsOfAFake = 20
	mostItemsShown   = 50
	deepestShown     = 8
)

// module is the import path of the project, whose last two folders are the kit's.
var module = func() string {
	folders := strings.Split(reflect.TypeOf(watched{}).PkgPath(), "/")
	return strings.Join(folders[:len(folders)-2], "/")
}()

// Told notes a call of one of the tests' fakes.
func Told(name string, arguments ...interface{}) {
	duringSend(func(send *watched) {
		if calls := send.told[name]; len(calls) < mostCallsOfAFake {
			text := printable(showEach(reflect.ValueOf(arguments), 0))
			send.told[name] = append(calls, []message{{"t": "named", "name": text}})
		}
	})
}

func showEach(list reflect.Value, depth int) string {
	var items []string
	for i := 0; i < list.Len() && i < mostItemsShown; i++ {
		items = append(items, show(list.Index(i), depth+1))
	}
	return strings.Join(items, ", ")
}

// show gives no address, and of another package's struct only its type: a context holds anything.
func show(v reflect.Value, depth int) string {
	if !v.IsValid() {
		return "nil"
	}
	if v.CanInterface() {
		switch known := v.Interface().(type) {
		case time.Time:
			return known.UTC().String()
		case []byte:
			return fmt.Sprintf("%q", known)
		case *http.Request:
			if known != nil {
				return known.Method + " " + known.URL.RequestURI()
			}
		}
	}
	var parts []string
	switch kind := v.Kind(); {
	case depth > deepestShown || kind == reflect.Func || kind == reflect.Chan || kind == reflect.UnsafePointer:
		return "_"
	case kind == reflect.Ptr || kind == reflect.Interface:
		return show(v.Elem(), depth+1)
	case kind == reflect.Slice || kind == reflect.Array:
		return "[" + showEach(v, depth) + "]"
	case kind == reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			parts = append(parts, show(entries.Key(), depth+1)+": "+show(entries.Value(), depth+1))
		}
		sort.Strings(parts)
	case kind != reflect.Struct:
		return fmt.Sprintf("%#v", v)
	case v.Type().Name() != "" && !strings.HasPrefix(v.Type().PkgPath(), module):
		return "_"
	default:
		for i := 0; i < v.NumField(); i++ {
			if !v.Field(i).IsZero() {
				parts = append(parts, v.Type().Field(i).Name+": "+show(v.Field(i), depth+1))
			}
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
