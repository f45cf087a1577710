// Takes one Go library through the tour that libraries.test.ts describes: tour <library> <bootstrap>.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
)

type report struct {
	First     []string `json:"first"`
	ByTime    int64    `json:"byTime"`
	Committed int64    `json:"committed"`
	Resumed   []string `json:"resumed"`
	Retention string   `json:"retention"`
	Listed    bool     `json:"listed"`
}

// In the order of their numbers in a batch's attributes.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

var start = time.Now().Truncate(time.Second)

func stamp(at int) time.Time { return start.Add(time.Duration(at) * time.Millisecond) }

func valueOf(word string) []byte { return []byte(strings.Repeat(word, 100)) }

func shown(key, value []byte, headerKey string, headerValue []byte) string {
	if string(value) != string(valueOf(string(key))) || headerKey != "h" || string(headerValue) != "v" {
		panic(fmt.Sprintf("read %q %q %q %q", key, value, headerKey, headerValue))
	}
	return string(key)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	tour := map[string]func(string, []string) report{"sarama": saramaTour, "kafka-go": kafkaGoTour}[os.Args[1]]
	check(json.NewEncoder(os.Stdout).Encode(tour(os.Args[1], strings.Split(os.Args[2], ","))))
}
