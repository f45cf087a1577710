// The franz-go client, driven by one JSON command a line. See ../program.ts for the commands.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Byte slices are base64 in JSON, and nil is null.
type header struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

type message struct {
	Key         []byte   `json:"key"`
	Value       []byte   `json:"value"`
	Headers     []header `json:"headers"`
	TimestampMs int64    `json:"timestampMs"`
	Offset      int64    `json:"offset"`
}

type request struct {
	Command, Bootstrap, Topic, Compression string
	Records                                []message
	secured
}

var commands = map[string]func(context.Context, request) (any, error){
	"produce":  produce,
	"consume":  consume,
	"transact": transact,
	"exchange": exchange,
}

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for input.More() {
		var r request
		check(input.Decode(&r))
		command, known := commands[r.Command]
		if !known {
			log.Fatalf("Unknown command: %s", r.Command)
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		result, err := command(ctx, r)
		cancel()
		check(err)
		check(output.Encode(result))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func produce(ctx context.Context, r request) (any, error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(r.Bootstrap),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codecs[r.Compression]),
	)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var records []*kgo.Record
	for _, m := range r.Records {
		record := &kgo.Record{Topic: r.Topic, Key: m.Key, Value: m.Value, Timestamp: time.UnixMilli(m.TimestampMs)}
		for _, h := range m.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader(h))
		}
		records = append(records, record)
	}
	err = client.ProduceSync(ctx, records...).FirstErr()
	var offsets []int64
	for _, record := range records {
		offsets = append(offsets, record.Offset)
	}
	return offsets, err
}

func consume(ctx context.Context, r request) (any, error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(r.Bootstrap),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: {0: kgo.NewOffset().AtStart()}}),
	)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var messages []message
	for atEnd := false; !atEnd; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		fetches.EachPartition(func(partition kgo.FetchTopicPartition) {
			for _, record := range partition.Records {
				headers := []header{}
				for _, h := range record.Headers {
					headers = append(headers, header(h))
				}
				messages = append(messages, message{record.Key, record.Value, headers, record.Timestamp.UnixMilli(), record.Offset})
				atEnd = record.Offset+1 == partition.HighWatermark
			}
		})
	}
	return messages, nil
}
