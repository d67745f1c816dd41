"""What Celery has to be told to use the lab's emulator of SQS."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from .stage import Stage

REGION = "us-east-1"
ACCOUNT = "123456789012"  # moto's default.


def endpoint_of(url: str) -> str:
    return "http://" + urlsplit(url).netloc.rpartition("@")[2]


def transport_options(
    stage: Stage, url: str, stated: dict[str, Any], task_name: Callable[[str], str]
) -> dict[str, Any]:
    predefined = stated["predefined_queues"] or {}
    queues = {
        name: {
            "url": f"{endpoint_of(url)}/{ACCOUNT}/{name}",
            "backoff_policy": {
                int(receives): round(time)
                for receives, time in predefined.get(queue, {}).get("backoff_policy", {}).items()
            },
            "backoff_tasks": [task_name(task) for task in predefined.get(queue, {}).get("backoff_tasks", ())],
        }
        for queue, name in stage.queue_names.items()
    }
    return stated | {
        "region": REGION,
        "is_secure": False,
        "wait_time_seconds": round(stated["wait_time_seconds"]),
        "predefined_queues": queues,
    }


def give_message_groups(stage: Stage) -> None:
    """Messages take the groups of their queue in turn, retries too."""
    from celery.signals import before_task_publish

    groups = {name: stage.plan.queues[queue].message_groups for queue, name in stage.queue_names.items()}

    def on_publish(body: Any, routing_key: str, properties: dict[str, Any], **_: Any) -> None:
        args, kwargs, _ = body
        number, count = int(kwargs.get("number", args[0])), groups[routing_key]
        properties["MessageGroupId"] = str(number if count is None else number % count)

    if set(groups.values()) != {1}:
        before_task_publish.connect(on_publish, weak=False)
