package main

import (
	"context"

	"github.com/IBM/sarama"
)

type taker struct {
	count int
	words []string
	done  func()
}

func (*taker) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*taker) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (t *taker) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for it := range claim.Messages() {
		t.words = append(t.words, shown(it.Key, it.Value, string(it.Headers[0].Key), it.Headers[0].Value))
		session.MarkMessage(it, "")
		if len(t.words) == t.count {
			t.done()
		}
	}
	return nil
}

// The protocol version stays at Sarama's default, as it does for most of its users.
func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	return config
}

func saramaTour(name string, seeds []string) (r report) {
	client := must(sarama.NewClient(seeds, saramaConfig()))
	admin := must(sarama.NewClusterAdminFromClient(client))
	retention := "987654321"
	detail := sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: 3, ConfigEntries: map[string]*string{"retention.ms": &retention}}
	check(admin.CreateTopic(name, &detail, false))

	send := func(producer sarama.SyncProducer, word string, at int) {
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{
			Topic: name, Key: sarama.StringEncoder(word), Value: sarama.ByteEncoder(valueOf(word)), Timestamp: stamp(at),
			Headers: []sarama.RecordHeader{{Key: []byte("h"), Value: []byte("v")}},
		})
		check(err)
	}
	read := func(count int) []string {
		group := must(sarama.NewConsumerGroup(seeds, name, saramaConfig()))
		ctx, done := context.WithCancel(context.Background())
		handler := taker{count: count, done: done}
		check(group.Consume(ctx, []string{name}, &handler))
		check(group.Close())
		return handler.words
	}

	for at, codec := range codecs {
		config := saramaConfig()
		config.Producer.Compression = sarama.CompressionCodec(at)
		producer := must(sarama.NewSyncProducer(seeds, config))
		send(producer, codec, at)
		check(producer.Close())
	}
	r.First = read(5)
	r.ByTime = must(client.GetOffset(name, 0, stamp(2).UnixMilli()))
	r.Committed = must(admin.ListConsumerGroupOffsets(name, nil)).GetBlock(name, 0).Offset

	config := saramaConfig()
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Transaction.ID = name
	config.Net.MaxOpenRequests = 1
	producer := must(sarama.NewSyncProducer(seeds, config))
	check(producer.BeginTxn())
	send(producer, "aborted", 9)
	check(producer.AbortTxn())
	check(producer.BeginTxn())
	send(producer, "later", 9)
	check(producer.CommitTxn())
	r.Resumed = read(1)

	r.Retention = *must(admin.ListTopics())[name].ConfigEntries["retention.ms"]
	_, r.Listed = must(admin.ListConsumerGroups())[name]
	check(admin.DeleteTopic(name))
	return r
}
