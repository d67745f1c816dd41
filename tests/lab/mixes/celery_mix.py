"""Each pool of Celery on each broker, with workflows, locks, a failing backend or a schedule."""

IN_PROCESS = ("threads", "gevent", "eventlet", "solo")
QUIET = ["--without-gossip", "--without-mingle"]


def celery_worker(dice, pool):
    concurrency = 1 if pool == "solo" else dice.randint(1, 3)
    settings = {"worker_prefetch_multiplier": dice.choice([1, 2, 4])}
    worker = {"kind": "celery", "start": "-1s", "restart_after": "1500ms", "settings": settings}
    dice.tags.append(f"c{concurrency}m{settings['worker_prefetch_multiplier']}")
    if pool == "autoscale":
        worker["pool_autoscale"] = {"max": concurrency + 1, "min": 1}
    else:
        worker["concurrency"] = concurrency
    if pool in IN_PROCESS:
        worker["pool"] = pool
    if dice.chance(0.2, "two"):
        worker["count"] = 2
    if dice.chance(0.6, "late"):
        settings |= {"task_acks_late": True, "task_reject_on_worker_lost": dice.chance(0.5)}
    if dice.chance(0.2, "quiet"):
        worker["flags"] = QUIET
    return worker


def first_of(worker):
    return "w1" if "count" in worker else "w"


def signal_fault(dice, worker):
    signal = dice.pick("TERM", "KILL")
    target = "main" if signal == "TERM" else "group"
    return {"worker": first_of(worker), "at": dice.time(500, 1800), "signal": signal, "target": target}


def _add_shape(dice, shape, mix):
    a, b = mix["tasks"].values()
    if shape == "plain":
        a |= dice.arrivals(dice.randint(3, 6))
        b |= dice.arrivals(dice.randint(1, 3))
        if dice.chance(0.5):
            b["countdown"] = dice.time(1000, 2000)
    elif shape == "chain":
        mix["workflows"] = {"flow": dice.arrivals(dice.randint(2, 4)) | {"steps": ["a", "b"]}}
    elif shape == "chord":
        steps = [{"group": "a", "count": dice.randint(2, 3)}, "b"]
        mix["workflows"] = {"flow": dice.arrivals(dice.randint(1, 2)) | {"steps": steps}}
        if dice.chance(0.5, "polled"):
            mix["workers"]["w"]["settings"]["result_backend"] = "file://"
    elif shape == "calls":
        a |= dice.arrivals(dice.randint(1, 3)) | {"publishes": [{"task": "b", "count": dice.randint(2, 3)}]}
    elif shape == "link":
        a |= dice.arrivals(dice.randint(3, 4)) | {dice.choice(["link", "link_error"]): "b"}
    elif shape == "lock":
        keys = [dice.randint(1, 2) for _ in range(6)]
        when_held = dice.pick("skip", "retry", "wait", "drop_publish")
        a |= dice.arrivals(dice.randint(3, 6)) | {
            "lock": {"key": keys, "when_held": when_held, "expires": "3s"}
        }
        b |= dice.arrivals(1)
    elif shape == "backend":
        a |= dice.arrivals(dice.randint(3, 4)) | {"link": "b", "failures": [_failure(dice, "backend_error")]}
    else:
        a |= {"count": dice.randint(3, 5), "arrivals": {"schedule": dice.time(500, 1100)}}
        b |= dice.arrivals(dice.randint(1, 3))
        if dice.chance(0.4):
            a["expires"] = dice.time(800, 1500)


def _failure(dice, kind):
    """By time, since a race can change the numbers of the messages."""
    begins = dice.randint(0, 800)
    return {"kind": kind, "during": [f"{begins}ms", f"{begins + dice.randint(300, 900)}ms"], "times": 1}


def draw(dice):
    broker = dice.pick("rabbitmq", "redis")
    pool = dice.pick("prefork", "autoscale", "memory", *IN_PROCESS)
    shape = dice.pick("plain", "chain", "chord", "calls", "link", "lock", "backend", "beat")
    worker = celery_worker(dice, pool)
    a, b = ({"duration": dice.durations()} for _ in range(2))
    a["options"] = {"default_retry_delay": dice.time(600, 1200), "max_retries": 2}
    mix = {"until": "9s", "broker": {"kind": broker}, "tasks": {"a": a, "b": b}, "workers": {"w": worker}}
    _add_shape(dice, shape, mix)
    if pool == "memory":
        worker["settings"]["worker_max_memory_per_child"] = dice.choice([69, 89]) * 1024
        a["memory"] = {"leak": "20MiB"} if dice.chance(0.6) else {"footprint": "70MiB"}
    if shape != "backend" and dice.chance(0.35):
        a["failures"] = [_failure(dice, dice.pick("raise", "retry", "crash"))]
    if dice.chance(0.25):
        mix["faults"] = [signal_fault(dice, worker)]
    return mix
