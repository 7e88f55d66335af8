// Package kit is copied into a disposable view of a Go module, where it records and makes calls.
//
// It is compiled at that module's language version, so it keeps to the language of Go 1.11 and the
// library of Go 1.19. It imports only what every test binary does, so the build cache is warm.
package kit

import "encoding/json"

// The types in this file mirror those of value.rs and protocol.rs.

type value struct {
	T       string      `json:"t"`
	V       interface{} `json:"v,omitempty"`
	Width   string      `json:"width,omitempty"`
	Kind    string      `json:"kind"`
	Name    string      `json:"name,omitempty"`
	Text    string      `json:"text,omitempty"`
	Items   []value     `json:"items,omitempty"`
	Fixed   bool        `json:"fixed,omitempty"`
	Entries [][2]value  `json:"entries,omitempty"`
	Fields  []field     `json:"fields,omitempty"`
	Private []field     `json:"private,omitempty"`
	By      *call       `json:"by,omitempty"`
	Then    []call      `json:"then,omitempty"`
	Returns []value     `json:"returns,omitempty"`
}

type field struct {
	name  string
	value value
}

func (f field) MarshalJSON() ([]byte, error) {
	return json.Marshal([]interface{}{f.name, f.value})
}

func (f *field) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]interface{}{&f.name, &f.value})
}

type call struct {
	Function string  `json:"function"`
	Receiver *value  `json:"receiver,omitempty"`
	Args     []value `json:"args,omitempty"`
}

type request struct {
	ID      uint64 `json:"id"`
	Call    call   `json:"call"`
	Seed    int64  `json:"seed"`
	Private bool   `json:"private"`
}

type observation struct {
	Outcome string  `json:"outcome"`
	Value   *value  `json:"value,omitempty"`
	Kind    string  `json:"kind,omitempty"`
	Why     string  `json:"why,omitempty"`
	After   []value `json:"after,omitempty"`
	Output  string  `json:"output,omitempty"`
}

type answer struct {
	ID      uint64 `json:"id"`
	Effects bool   `json:"effects,omitempty"`
	observation
}

type captured struct {
	Call call         `json:"call"`
	Seen *observation `json:"seen,omitempty"`
}

var null = value{T: "null"}

// zero stands for the zero value of a type that has no nil.
var zero = value{T: "null", Kind: "zero"}

func opaque(kind, text string) value {
	return value{T: "opaque", Kind: kind, Text: text}
}

// converted is a value in an interface, with the type that it has there.
func converted(kind string, inner value) value {
	return value{T: "variant", Kind: "conversion", Name: kind, Fields: []field{{"0", inner}}}
}
