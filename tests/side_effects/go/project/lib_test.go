package carton

import "testing"

func TestResults(t *testing.T) {
	own, _ := Check(1, 1)
	size, _ := Reserve(1)
	if _, err := Check(1, 2); err == nil || Add("a", "b")+Keep("a", "b")+own+size != 4 {
		t.Fail()
	}
}
