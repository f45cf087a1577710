package main

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
)

// kafka-go has no transactional writer, so this tour aborts nothing.
func kafkaGoTour(name string, seeds []string) (r report) {
	ctx := context.Background()
	controller := must(must(kafka.Dial("tcp", seeds[0])).Controller())
	admin := must(kafka.Dial("tcp", net.JoinHostPort(controller.Host, strconv.Itoa(controller.Port))))
	check(admin.CreateTopics(kafka.TopicConfig{
		Topic: name, NumPartitions: 2, ReplicationFactor: 3,
		ConfigEntries: []kafka.ConfigEntry{{ConfigName: "retention.ms", ConfigValue: "987654321"}},
	}))
	leader := must(kafka.DialLeader(ctx, "tcp", seeds[0], name, 0))

	send := func(codec int, word string, at int) {
		writer := kafka.Writer{
			Addr: kafka.TCP(seeds...), Topic: name, Compression: kafka.Compression(codec), RequiredAcks: kafka.RequireAll,
			BatchSize: 1, Balancer: kafka.BalancerFunc(func(kafka.Message, ...int) int { return 0 }),
		}
		headers := []kafka.Header{{Key: "h", Value: []byte("v")}}
		check(writer.WriteMessages(ctx, kafka.Message{Key: []byte(word), Value: valueOf(word), Headers: headers, Time: stamp(at)}))
		check(writer.Close())
	}
	read := func(count int) (words []string) {
		reader := kafka.NewReader(kafka.ReaderConfig{Brokers: seeds, GroupID: name, Topic: name, MaxWait: 300 * time.Millisecond})
		for range count {
			it := must(reader.ReadMessage(ctx))
			words = append(words, shown(it.Key, it.Value, it.Headers[0].Key, it.Headers[0].Value))
		}
		check(reader.Close())
		return words
	}

	for at, codec := range codecs {
		send(at, codec, at)
	}
	r.First = read(5)
	r.ByTime = must(leader.ReadOffset(stamp(2)))
	client := kafka.Client{Addr: kafka.TCP(seeds...)}
	offsets := must(client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: name, Topics: map[string][]int{name: {0}}}))
	r.Committed = offsets.Topics[name][0].CommittedOffset
	send(0, "later", 9)
	r.Resumed = read(1)

	resource := kafka.DescribeConfigRequestResource{ResourceType: kafka.ResourceTypeTopic, ResourceName: name, ConfigNames: []string{"retention.ms"}}
	described := must(client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{resource}}))
	r.Retention = described.Resources[0].ConfigEntries[0].ConfigValue
	groups := must(client.ListGroups(ctx, &kafka.ListGroupsRequest{})).Groups
	r.Listed = slices.ContainsFunc(groups, func(it kafka.ListGroupsResponseGroup) bool { return it.GroupID == name })
	check(admin.DeleteTopics(name))
	return r
}
