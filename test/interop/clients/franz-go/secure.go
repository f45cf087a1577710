package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// See ../../security/clients.ts.
type secured struct {
	Count, PauseMs int
	TLS            *struct{ CA, Cert, Key string }
	SASL           *struct{ Mechanism, Username, Password, Token string }
}

func (s secured) options() []kgo.Opt {
	var options []kgo.Opt
	if s.TLS != nil {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM([]byte(s.TLS.CA))
		if s.TLS.Key != "" {
			pair, err := tls.X509KeyPair([]byte(s.TLS.Cert), []byte(s.TLS.Key))
			check(err)
			config.Certificates = []tls.Certificate{pair}
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if login := s.SASL; login != nil {
		options = append(options, kgo.SASL(map[string]sasl.Mechanism{
			"PLAIN":         plain.Auth{User: login.Username, Pass: login.Password}.AsMechanism(),
			"SCRAM-SHA-256": scram.Auth{User: login.Username, Pass: login.Password}.AsSha256Mechanism(),
			"SCRAM-SHA-512": scram.Auth{User: login.Username, Pass: login.Password}.AsSha512Mechanism(),
			"OAUTHBEARER":   oauth.Auth{Token: login.Token}.AsMechanism(),
		}[login.Mechanism]))
	}
	return options
}

func exchange(ctx context.Context, r request) (any, error) {
	client, err := kgo.NewClient(append(r.options(),
		kgo.SeedBrokers(r.Bootstrap),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: {0: kgo.NewOffset().AtStart()}}),
		kgo.FetchMaxWait(100*time.Millisecond),
	)...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return map[string]any{"error": err.Error()}, nil
	}
	for i := range r.Count {
		check(client.ProduceSync(ctx, &kgo.Record{Topic: r.Topic, Value: []byte(strconv.Itoa(i))}).FirstErr())
		time.Sleep(time.Duration(r.PauseMs) * time.Millisecond)
	}
	var values []string
	for len(values) < r.Count {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	return map[string]any{"values": values}, nil
}
