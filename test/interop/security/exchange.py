# librdkafka on a secured listener. See clients.ts.
import json
import sys
import time

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition


def exchange(settings, topic, count, pauseMs, **_):
    errors, offsets, values = [], [], []
    producer = Producer({**settings, "error_cb": errors.append})
    for i in range(count):
        producer.produce(topic, str(i), on_delivery=lambda error, message: offsets.append(message.offset()))
        while len(offsets) <= i:
            producer.poll(0.05)
            for error in errors:
                if error.code() == KafkaError._AUTHENTICATION:
                    producer.purge()
                    raise KafkaException(error)
        time.sleep(pauseMs / 1000)
    consumer = Consumer({**settings, "group.id": topic, "enable.auto.commit": False, "fetch.wait.max.ms": 20})
    consumer.assign([TopicPartition(topic, 0, 0)])
    while len(values) < count:
        message = consumer.poll(1)
        if message is not None:
            values.append(message.value().decode())
    consumer.close()
    return values


for line in sys.stdin:
    try:
        result = {"values": exchange(**json.loads(line))}
    except KafkaException as error:
        result = {"error": str(error)}
    print(json.dumps(result), flush=True)
