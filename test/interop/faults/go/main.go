// A plain and a transactional producer to `events`, and a group that reads all of it, committed or not.
// Each prints what it did and was told; traffic.ts has the format.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const topic, partitions = "events", 3

var (
	ctx      = context.Background()
	isEnding atomic.Bool
)

func main() {
	var writers sync.WaitGroup
	writers.Go(produce)
	writers.Go(transact)
	go consume()
	os.Stdin.Read(make([]byte, 1))
	isEnding.Store(true)
	go func() {
		writers.Wait()
		report("ended")
	}()
	io.Copy(io.Discard, os.Stdin)
}

func produce() {
	client := connect(kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	for count := 0; !isEnding.Load(); count++ {
		send(client, "go-producer", "", count%partitions, fmt.Sprint("go-", count))
		time.Sleep(40 * time.Millisecond)
	}
	check(client.Flush(ctx))
}

// One transaction in four is aborted. After a failure, a successor ends whatever is open.
func transact() {
	client := connect(kgo.TransactionalID("go"))
	for count, hasFailed := 1, false; hasFailed || !isEnding.Load(); count++ {
		err := writeTransaction(client, fmt.Sprint("batch-", count), count%4 != 0)
		if hasFailed = err != nil; hasFailed {
			report("failed", "go-transactor", err.Error())
			client.Close()
			client = connect(kgo.TransactionalID("go"))
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func writeTransaction(client *kgo.Client, name string, commits bool) error {
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	var outcomes []<-chan error
	for partition := range partitions {
		outcomes = append(outcomes, send(client, "go-transactor", name, partition, fmt.Sprint(name, ":", partition)))
	}
	for _, outcome := range outcomes {
		if err := <-outcome; err != nil {
			return err
		}
	}
	if !commits {
		return client.EndTransaction(ctx, kgo.TryAbort)
	}
	report("commit", name)
	err := client.EndTransaction(ctx, kgo.TryCommit)
	if err == nil {
		report("committed", "go-transactor", name)
	}
	return err
}

func consume() {
	client := connect(kgo.ConsumerGroup("go-reader"), kgo.ConsumeTopics(topic), kgo.AutoCommitInterval(time.Second),
		kgo.FetchMaxWait(500*time.Millisecond))
	for ; ; time.Sleep(100 * time.Millisecond) {
		client.PollFetches(ctx).EachPartition(func(fetched kgo.FetchTopicPartition) {
			if fetched.Err != nil {
				report("failed", "go-reader", fetched.Err.Error())
			}
			var shown []map[string]any
			for _, record := range fetched.Records {
				shown = append(shown, map[string]any{"offset": record.Offset, "id": string(record.Value)})
			}
			if shown != nil {
				report("read", "go-reader", fmt.Sprint(topic, "-", fetched.Partition), false, shown)
			}
		})
	}
}

func send(client *kgo.Client, actor, transaction string, partition int, id string) <-chan error {
	outcome := make(chan error, 1)
	report("send", actor, fmt.Sprint(topic, "-", partition), id, transaction)
	record := &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(id)}
	client.Produce(ctx, record, func(record *kgo.Record, err error) {
		if err == nil {
			report("sent", id, record.Offset)
		} else {
			report("failed", actor, id+": "+err.Error())
		}
		outcome <- err
	})
	return outcome
}

// It gives up on a silent broker much sooner than by default, so that each fault is over in seconds.
func connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(strings.Split(os.Args[1], ",")...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.DialTimeout(time.Second),
		kgo.ProduceRequestTimeout(1500*time.Millisecond),
		kgo.RequestTimeoutOverhead(time.Second),
		kgo.MetadataMinAge(300*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 200 * time.Millisecond }),
	)...)
	check(err)
	return client
}

func report(event string, details ...any) {
	line, err := json.Marshal([]any{time.Now().UnixMilli(), event, append([]any{}, details...)})
	check(err)
	fmt.Println(string(line))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
