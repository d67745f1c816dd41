"""In equal shares: a broker that fails, Celery on SQS, and what client libraries do."""

from celery_mix import IN_PROCESS, celery_worker, first_of, signal_fault
from dice import ms


def _failure(dice, count, *kinds):
    return {"kind": dice.pick(*kinds), "messages": [dice.randint(1, count)], "times": dice.choice([1, 1, 2])}


def _outage(dice):
    broker = dice.pick("rabbitmq", "redis")
    is_redis = broker == "redis"
    kind = dice.pick("restart", "kill", "disconnect" if is_redis else "memory_alarm")
    queue, publisher = {}, {}
    settings = {"kind": broker}
    if is_redis or dice.chance(0.5, "celery"):
        worker = celery_worker(dice, dice.pick("prefork", "prefork", "threads", "gevent"))
    else:
        worker = {"start": "-100ms", "prefetch": dice.choice([1, 2, 5]), "concurrency": dice.randint(1, 2)}
        worker["reconnect_after"] = dice.time(300, 1200)
    if is_redis:
        settings["persistence"] = dice.pick("rdb", "aof", "off")
        if settings["persistence"] == "rdb":
            settings["snapshot_every"] = dice.time(1000, 2500)
    else:
        queue = {"type": dice.pick("classic", "classic", "quorum")}
        if queue["type"] == "classic" and dice.chance(0.15, "transient"):
            queue["durable"] = False
        publisher = {"persistent": not dice.chance(0.2, "volatile"), "confirms": dice.chance(0.4, "confirms")}
    if kind == "memory_alarm" and publisher["confirms"] and "kind" in worker:
        # acksim refuses a Celery worker that would wait for the confirm of its own heartbeat.
        worker["flags"] = [*worker.get("flags", []), "--without-heartbeat"]
    if dice.chance(0.3, "patient"):
        publisher["retries_for"] = "20s"
    # RabbitMQ needs this long to stop and boot.
    begins = dice.randint(800, 3000)
    length = dice.randint(500, 3000) if is_redis or kind == "memory_alarm" else dice.randint(6500, 8000)
    fault = {"at": ms(begins)}
    fault |= (
        {"worker": first_of(worker), kind: ms(length)}
        if kind == "disconnect"
        else {"broker": kind, "for": ms(length)}
    )
    task = dice.arrivals(dice.randint(4, 7), dice.choice([1.5, 3, 6])) | {
        "duration": dice.durations(200, 1200)
    }
    task["arrivals"]["at"].append(ms(max(begins + length, int(task["arrivals"]["at"][-1][:-2])) + 500))
    task["count"] += 1
    return {
        "until": ms(begins + 2 * length + 8000),
        "broker": settings,
        "queues": {"q": queue | {"publisher": publisher}},
        "tasks": {"a": task},
        "workers": {"w": worker},
        "faults": [fault],
    }


def _sqs(dice):
    worker = celery_worker(dice, dice.pick("prefork", "prefork", *IN_PROCESS))
    options = {"visibility_timeout": dice.randint(2, 4), "wait_time_seconds": dice.randint(1, 3)}
    worker["settings"]["broker_transport_options"] = options
    worker["queues"] = ["q"]
    count = dice.randint(3, 6)
    task = dice.arrivals(count) | {"queue": "q", "duration": dice.durations()}
    task["options"] = {"default_retry_delay": dice.time(600, 1200)}
    mix = {"until": "12s", "broker": {"kind": "sqs"}, "tasks": {"a": task}, "workers": {"w": worker}}
    if dice.chance(0.25, "countdown"):
        task["countdown"] = ["0s", dice.time(500, 5000), "0s"]
    if dice.chance(0.5):
        task["failures"] = [_failure(dice, count, "retry", "reject", "requeue", "raise")]
    if dice.chance(0.3, "redrive"):
        policy = {"deadLetterTargetArn": "dead", "maxReceiveCount": dice.randint(1, 2)}
        mix["queues"] = {"q": {"attributes": {"RedrivePolicy": policy}}, "dead": {}}
    if dice.chance(0.25):
        mix["faults"] = [signal_fault(dice, worker)]
    return mix


def _recovery(dice):
    if dice.chance(0.15, "requeue"):
        return {"on_exception": "requeue"}
    keys = {"on_exception": dice.pick("ack", "reject")}
    if dice.chance(0.4, "errors"):
        keys["error_queue"] = "errors"
    if dice.chance(0.6, "retries"):
        keys |= {"max_retries": dice.randint(1, 2), "retry_delay": dice.time(200, 700)}
        keys["retry_backoff"] = dice.randint(1, 2)
    if dice.chance(0.25, "limit"):
        keys |= {
            "time_limit": dice.time(450, 650),
            "time_limit_exits": "max_retries" not in keys and dice.chance(0.5),
        }
    if dice.chance(0.2, "redelivery"):
        keys["redelivery_fails"] = True
    elif dice.chance(0.5, "immediate"):
        keys["immediate_retries"] = 1
        if "time_limit" not in keys:
            keys["immediate_retry_delay"] = dice.time(50, 200)
    return keys


def _client(dice):
    worker = {"queues": ["q"], "start": "-100ms", "restart_after": "700ms"}
    if dice.chance(0.3, "poll"):
        worker |= {"poll": dice.time(300, 600), "on_term": dice.pick("finish", "finish", "die")}
    else:
        worker |= {"concurrency": dice.randint(1, 2), "prefetch": dice.choice([1, 2, 4]), "blocking": False}
        worker["on_term"] = dice.pick("finish", "finish", "drain", "drain", "die")
    worker |= {
        "cancel_on_term": worker["on_term"] == "drain" or dice.chance(0.5),
        "delays": dice.pick("broker", "consumer"),
    } | _recovery(dice)
    if dice.chance(0.3, "timeout"):
        worker["shutdown_timeout"] = dice.time(150, 400)
    task = {"count": 5} if dice.chance(0.5) else dice.arrivals(5)
    task |= {"queue": "q", "duration": dice.durations(150, 750), "commit_at": "90ms"}
    task["failures"] = [
        {"kind": "raise", "messages": [dice.randint(1, 5)], "times": dice.choice([1, 2, 5]), "after": "60ms"}
    ]
    if dice.chance(0.4, "countdown"):
        task["countdown"] = ["0s", dice.time(500, 1000), "0s"]
    mix = {"until": "12s", "queues": {"q": {}, "errors": {}}, "tasks": {"a": task}, "workers": {"w": worker}}
    if dice.chance(0.7):
        mix["faults"] = [{"at": dice.time(300, 1000), "signal": dice.pick("TERM", "TERM", "KILL")}]
    return mix


def draw(dice):
    return {"outage": _outage, "sqs": _sqs, "client": _client}[dice.pick("outage", "sqs", "client")](dice)
