"""Takes one Python library through the tour that libraries.test.ts describes: tour.py <library> <bootstrap>."""
import asyncio
import json
import sys
import time

library, bootstrap = sys.argv[1:]
topic = group = library
CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
STAMP_MS = int(time.time() * 1000)
HEADERS = [("h", b"v")]


def value_of(word):
    return word.encode() * 100


def shown(key, value, headers):
    assert value == value_of(key.decode()) and list(headers) == HEADERS, (key, value, headers)
    return key.decode()


def confluent():
    from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
    from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

    base = {"bootstrap.servers": bootstrap}
    only = lambda futures: next(iter(futures.values())).result()
    admin = AdminClient(base)
    only(admin.create_topics([NewTopic(topic, 2, 3, config={"retention.ms": "987654321"})]))

    def send(producer, word, at):
        producer.produce(topic, value_of(word), word, partition=0, headers=HEADERS, timestamp=STAMP_MS + at)
        assert producer.flush(60) == 0

    def read(count):
        consumer = Consumer({**base, "group.id": group, "auto.offset.reset": "earliest"})
        consumer.subscribe([topic])
        words = [shown(it.key(), it.value(), it.headers()) for it in consumer.consume(count, 60)]
        consumer.commit(asynchronous=False)
        [found] = consumer.offsets_for_times([TopicPartition(topic, 0, STAMP_MS + 2)])
        consumer.close()
        return words, found.offset

    for at, codec in enumerate(CODECS):
        send(Producer({**base, "compression.type": codec}), codec, at)
    first, by_time = read(5)
    [committed] = only(admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0)])])).topic_partitions
    producer = Producer({**base, "transactional.id": topic})
    producer.init_transactions()
    for word, end in [("aborted", producer.abort_transaction), ("later", producer.commit_transaction)]:
        producer.begin_transaction()
        send(producer, word, 9)
        end()
    resumed, _ = read(1)
    retention = only(admin.describe_configs([ConfigResource("topic", topic)]))["retention.ms"].value
    listed = group in [it.group_id for it in admin.list_consumer_groups().result().valid]
    only(admin.delete_topics([topic]))
    return first, by_time, committed.offset, resumed, retention, listed


def kafka_python():
    from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
    from kafka.admin import ConfigResource, NewTopic

    base = {"bootstrap_servers": bootstrap.split(",")}
    partition = TopicPartition(topic, 0)
    admin = KafkaAdminClient(**base)
    admin.create_topics([NewTopic(topic, 2, 3, topic_configs={"retention.ms": "987654321"})])

    def send(producer, word, at):
        producer.send(topic, value_of(word), word.encode(), HEADERS, 0, STAMP_MS + at).get(60)

    def read(count):
        consumer = KafkaConsumer(topic, **base, group_id=group, auto_offset_reset="earliest", isolation_level="read_committed")
        words = [shown(it.key, it.value, it.headers) for _, it in zip(range(count), consumer)]
        consumer.commit()
        result = words, consumer.offsets_for_times({partition: STAMP_MS + 2})[partition].offset, consumer.committed(partition)
        consumer.close()
        return result

    for at, codec in enumerate(CODECS):
        producer = KafkaProducer(**base, compression_type=None if codec == "none" else codec)
        send(producer, codec, at)
        producer.close()
    first, by_time, committed = read(5)
    producer = KafkaProducer(**base, transactional_id=topic)
    producer.init_transactions()
    for word, end in [("aborted", producer.abort_transaction), ("later", producer.commit_transaction)]:
        producer.begin_transaction()
        send(producer, word, 9)
        end()
    producer.close()
    resumed, _, _ = read(1)
    retention = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]["retention.ms"]["value"]
    listed = group in [it["group_id"] for it in admin.list_groups()]
    admin.delete_topics([topic])
    admin.close()
    return first, by_time, committed, resumed, retention, listed


async def aio():
    from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
    from aiokafka.admin import AIOKafkaAdminClient, NewTopic
    from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

    base = {"bootstrap_servers": bootstrap}
    partition = TopicPartition(topic, 0)
    admin = AIOKafkaAdminClient(**base)
    await admin.start()
    await admin.create_topics([NewTopic(topic, 2, 3, topic_configs={"retention.ms": "987654321"})])

    def send(producer, word, at):
        return producer.send_and_wait(topic, value_of(word), word.encode(), 0, STAMP_MS + at, HEADERS)

    async def read(count):
        settings = {"group_id": group, "auto_offset_reset": "earliest", "isolation_level": "read_committed"}
        async with AIOKafkaConsumer(topic, **base, **settings) as consumer:
            words = [shown(it.key, it.value, it.headers) for it in [await consumer.getone() for _ in range(count)]]
            await consumer.commit()
            return words, (await consumer.offsets_for_times({partition: STAMP_MS + 2}))[partition].offset

    for at, codec in enumerate(CODECS):
        async with AIOKafkaProducer(**base, compression_type=None if codec == "none" else codec) as producer:
            await send(producer, codec, at)
    first, by_time = await read(5)
    committed = (await admin.list_consumer_group_offsets(group))[partition].offset
    async with AIOKafkaProducer(**base, transactional_id=topic) as producer:
        for word, end in [("aborted", producer.abort_transaction), ("later", producer.commit_transaction)]:
            await producer.begin_transaction()
            await send(producer, word, 9)
            await end()
    resumed, _ = await read(1)
    [described] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    retention = next(entry[1] for entry in described.resources[0][4] if entry[0] == "retention.ms")
    listed = group in [it[0] for it in await admin.list_consumer_groups()]
    await admin.delete_topics([topic])
    await admin.close()
    return first, by_time, committed, resumed, retention, listed


tour = {"confluent-kafka": confluent, "kafka-python": kafka_python, "aiokafka": lambda: asyncio.run(aio())}[library]
print(json.dumps(dict(zip(["first", "byTime", "committed", "resumed", "retention", "listed"], tour()))))
