package main

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Commits, aborts, and is fenced by a successor. Reports that, and the values that count as committed.
func transact(ctx context.Context, r request) (any, error) {
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.Bootstrap))...)
		check(err)
		return client
	}
	begin := func(client *kgo.Client, value string) *kgo.Client {
		check(client.BeginTransaction())
		check(client.ProduceSync(ctx, &kgo.Record{Topic: r.Topic, Value: []byte(value)}).FirstErr())
		return client
	}
	old, successor := connect(kgo.TransactionalID(r.Topic)), connect(kgo.TransactionalID(r.Topic))
	reader := connect(kgo.ConsumeTopics(r.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer old.Close()
	defer successor.Close()
	defer reader.Close()

	check(begin(old, "committed").EndTransaction(ctx, kgo.TryCommit))
	check(begin(old, "aborted").EndTransaction(ctx, kgo.TryAbort))
	begin(old, "fenced")
	begin(successor, "successor")
	fenced := errors.Is(old.EndTransaction(ctx, kgo.TryCommit), kerr.ProducerFenced)
	check(successor.EndTransaction(ctx, kgo.TryCommit))

	var values []string
	for len(values) == 0 || values[len(values)-1] != "successor" {
		fetches := reader.PollFetches(ctx)
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	return map[string]any{"fenced": fenced, "values": values}, nil
}
