package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const reportEvery = 10 * time.Second

// load sends requests at a steady rate until ctx ends, and prints how many got each answer.
func load(ctx context.Context, url, perSecond string) error {
	rate, err := strconv.Atoi(perSecond)
	if err != nil || rate < 1 || rate > 1000 {
		return fmt.Errorf("the rate is %q: write a whole number of requests a second, from 1 to 1000", perSecond)
	}
	// A Service picks a pod for each connection, so every request gets a new one.
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	answers, counts := make(chan string), map[string]int{}
	send, report := time.Tick(time.Second/time.Duration(rate)), time.Tick(reportEvery)
	for {
		select {
		case <-send:
			go func() { answers <- ask(client, url) }()
		case answer := <-answers:
			counts[answer]++
		case <-report:
			fmt.Println(summary(counts))
			clear(counts)
		case <-ctx.Done():
			return nil
		}
	}
}

// summary reads like "version 1: 76, version 2: 24".
func summary(counts map[string]int) string {
	var parts []string
	for _, answer := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", answer, counts[answer]))
	}
	return strings.Join(parts, ", ")
}

func ask(client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		return "no answer"
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 100))
	if err != nil || response.StatusCode != http.StatusOK {
		return "error"
	}
	return strings.TrimSpace(string(body))
}
