package carton

import (
	"os"
	"strings"
)

type table struct{ rows map[string]string }

func (t *table) save(key, value string) { t.rows[key] = value }

type Denied struct{ Status int }

func (*Denied) Error() string { return "not yours" }

var store = map[string]string{}

var repo = &table{rows: map[string]string{}}

func Get(key string) string { return store[key] + repo.rows[key] }

func Add(key, value string) int {
	store[key] = strings.TrimSpace(value)
	return len(key)
}

func Keep(key, value string) int {
	repo.save(key, strings.TrimSpace(value))
	return len(key)
}

func Check(owner, user int) (int, error) {
	if owner != user {
		return 0, &Denied{Status: 403}
	}
	return user, nil
}

func Reserve(size int) (int, error) {
	file, _ := os.CreateTemp("", "")
	defer os.Remove(file.Name())
	defer file.Close()
	return size, file.Chmod(0o600)
}

func Export(name string) int {
	os.Setenv("NAME", strings.TrimSpace(name))
	return len(name)
}
