// Hosts group members that use franz-go or Sarama. The commands are described in ../members.ts.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"
)

type command struct{ Command, Name, Bootstrap, Group, Topic, Protocol string }

var (
	lock      sync.Mutex
	owners    = map[int32]string{}
	conflicts = []string{}
	seen      = map[string]bool{}
)

func gain(name string, partitions []int32) {
	lock.Lock()
	defer lock.Unlock()
	for _, partition := range partitions {
		if owner, isOwned := owners[partition]; isOwned && owner != name {
			conflicts = append(conflicts, fmt.Sprintf("%s got %d from %s", name, partition, owner))
		}
		owners[partition] = name
	}
}

func lose(name string, partitions []int32) {
	lock.Lock()
	defer lock.Unlock()
	for _, partition := range partitions {
		if owners[partition] == name {
			delete(owners, partition)
		}
	}
}

func see(value []byte) {
	lock.Lock()
	defer lock.Unlock()
	seen[string(value)] = true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func joinWithFranz(c command) (leave func()) {
	on := func(note func(string, []int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			note(c.Name, partitions[c.Topic])
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap), kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Topic),
		kgo.HeartbeatInterval(200*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.AutoCommitInterval(200*time.Millisecond), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.OnPartitionsAssigned(on(gain)), kgo.OnPartitionsRevoked(on(lose)), kgo.OnPartitionsLost(on(lose)))
	check(err)
	go func() {
		for {
			ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
			fetches := client.PollFetches(ctx)
			cancel()
			if fetches.IsClientClosed() {
				return
			}
			fetches.EachRecord(func(record *kgo.Record) { see(record.Value) })
		}
	}()
	return client.Close
}

type saramaMember command

func (m saramaMember) Setup(session sarama.ConsumerGroupSession) error {
	gain(m.Name, session.Claims()[m.Topic])
	return nil
}

func (m saramaMember) Cleanup(session sarama.ConsumerGroupSession) error {
	lose(m.Name, session.Claims()[m.Topic])
	return nil
}

func (saramaMember) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		see(message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}

func joinWithSarama(c command) (leave func()) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	config.Consumer.Retry.Backoff = 200 * time.Millisecond
	config.Consumer.Group.Heartbeat.Interval = 200 * time.Millisecond
	config.Consumer.Group.Rebalance.Retry.Backoff = 200 * time.Millisecond
	group, err := sarama.NewConsumerGroup([]string{c.Bootstrap}, c.Group, config)
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			if err := group.Consume(ctx, []string{c.Topic}, saramaMember(c)); err != nil {
				log.Print(err)
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		check(group.Close())
	}
}

func main() {
	join := map[string]func(command) func(){"franz-go": joinWithFranz, "sarama": joinWithSarama}[os.Args[1]]
	leavers := map[string]func(){}
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var c command
		check(input.Decode(&c))
		switch c.Command {
		case "join":
			leavers[c.Name] = join(c)
		case "leave":
			leavers[c.Name]()
		}
		lock.Lock()
		check(json.NewEncoder(os.Stdout).Encode(map[string]any{"owners": owners, "conflicts": conflicts, "seen": len(seen)}))
		lock.Unlock()
	}
}
