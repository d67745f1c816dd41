"""What of a service may be stored. Only what is listed here is kept, so a secret needs no telling name."""

# ruff: noqa: SIM905
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta, tzinfo
from typing import Any

from celery.schedules import crontab, schedule
from kombu.abstract import Object

HIDDEN = "hidden"

GROUPS_OF_SETTINGS = (
    "task_",
    "worker_",
    "broker_",
    "beat_",
    "control_",
    "event_",
    "result_expires",
    "timezone",
)
PRIVATE_NUMBERS = frozenset({"broker_password", "broker_user", "broker_port", "broker_vhost", "broker_host"})
ADDRESSES = frozenset({"broker_url", "broker_read_url", "broker_write_url", "result_backend"})
TEXT_SETTINGS = frozenset(
    "task_default_queue task_default_queue_type task_default_exchange_type task_create_missing_queue_type "
    "task_create_missing_queue_exchange_type task_default_rate_limit worker_pool worker_pool_start_method "
    "worker_consumer worker_timer worker_agent broker_transport beat_scheduler "
    "result_expires timezone task_default_delivery_mode".split()
)
TRANSPORT_OPTIONS = (
    "visibility_timeout queue_order_strategy priority_steps polling_interval wait_time_seconds "
    "confirm_publish ack_emulation unacked_restore_limit max_retries interval_start interval_step "
    "interval_max connect_retries_timeout supports_fanout"
).split()
TASK_OPTIONS = (
    "acks_late reject_on_worker_lost acks_on_failure_or_timeout acks_on_failure acks_on_timeout "
    "ignore_result store_errors_even_if_ignored rate_limit time_limit soft_time_limit max_retries "
    "default_retry_delay autoretry_for dont_autoretry_for retry_backoff retry_backoff_max retry_jitter "
    "queue exchange routing_key priority expires"
).split()
MESSAGE_OPTIONS = (
    "queue exchange routing_key priority expires countdown ignore_result time_limit soft_time_limit "
    "delivery_mode"
).split()
SQS_ATTRIBUTES = ("VisibilityTimeout", "MessageRetentionPeriod", "DelaySeconds", "RedrivePolicy")
QUEUE_ATTRIBUTES = (
    "name exchange exchange_type routing_key binding_key queue_arguments consumer_arguments durable "
    "exclusive auto_delete no_ack alias bindings expires message_ttl max_length max_length_bytes max_priority"
).split()
FLAGS_WITH_PUBLIC_VALUES = frozenset(
    "-A --app -c --concurrency -Q --queues -X --exclude-queues -P --pool --autoscale --prefetch-multiplier "
    "--time-limit --soft-time-limit --max-tasks-per-child --max-memory-per-child -n --hostname -O "
    "--optimization --heartbeat-interval -l --loglevel".split()
)


def plain(value: Any) -> Any:
    """As JSON can hold it. Of an object that is not known, only the name is kept."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case timedelta():
            return value.total_seconds()
        case crontab():
            fields = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
            return " ".join(_cron_field(value, field) for field in fields)
        case schedule():
            return value.seconds
        case tzinfo():
            return str(value)
        case re.Pattern():
            return f"re.compile({value.pattern!r})"
        case Object():
            return plain(value.as_dict(recurse=True))
        case Mapping():
            return {str(plain(key)): plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case set() | frozenset():
            return sorted(map(plain, value), key=str)
        case type():
            return f"{value.__module__}.{value.__qualname__}".removeprefix("builtins.")
    return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"


def _cron_field(entry: Any, field: str) -> str:
    written = getattr(entry, f"_orig_{field}")
    if isinstance(written, (str, int)):
        return str(written).replace(" ", "")
    return ",".join(map(str, sorted(getattr(entry, field))))


def only(table: Any, keys: Iterable[str]) -> Any:
    return {key: table[key] for key in keys if key in table} if isinstance(table, dict) else table


def scheme_of(address: Any) -> str:
    """`redis://` for an address. A backend such as `django-db` has none, and stays."""
    text = str(address[0] if isinstance(address, list) and address else address)
    if found := re.search(r"[a-z][\w+]*://", text):
        return found[0]
    return text if re.fullmatch(r"[a-z][\w.-]*(:\w+Backend)?", text) else HIDDEN


def public_options(options: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = only(dict(options), TASK_OPTIONS)
    if options.get("retry_kwargs"):
        kept["retry_kwargs"] = only(options["retry_kwargs"], ("max_retries", "countdown", "queue"))
    return kept


def public_queues(queues: Any) -> Any:
    if isinstance(queues, dict):
        return {name: only(queue, QUEUE_ATTRIBUTES) for name, queue in queues.items()}
    return [only(queue, QUEUE_ATTRIBUTES) for queue in queues] if isinstance(queues, list) else None


def _public_router(router: Any) -> Any:
    if isinstance(router, dict):
        return {pattern: only(route, MESSAGE_OPTIONS) for pattern, route in router.items()}
    if isinstance(router, list):
        return [[pattern, only(route, MESSAGE_OPTIONS)] for pattern, route in router]
    return router


def _public_annotation(annotation: Any) -> Any:
    if not isinstance(annotation, dict):
        return str(annotation).partition(" ")[0]
    return {task: public_options(options) for task, options in annotation.items()}


def _public_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = only(entry, ("task", "schedule", "relative"))
    return kept | {"options": only(entry.get("options") or {}, MESSAGE_OPTIONS)}


def _public_transport_options(options: Any) -> Any:
    kept = only(options, (*TRANSPORT_OPTIONS, "predefined_queues", "sqs-creation-attributes"))
    if isinstance(kept, dict) and isinstance(attributes := kept.get("sqs-creation-attributes"), dict):
        # An ARN names the account.
        kept["sqs-creation-attributes"] = {
            name: re.sub(r"arn:[\w:-]*:", "", value) if isinstance(value, str) else value
            for name, value in only(attributes, SQS_ATTRIBUTES).items()
        }
    if isinstance(kept, dict) and (queues := kept.get("predefined_queues")):
        backoff = "backoff_policy", "backoff_tasks"
        kept["predefined_queues"] = {name: only(queue, backoff) for name, queue in queues.items()}
    return kept


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Takes plain values, by today's names."""
    kept: dict[str, Any] = {}
    for name, value in settings.items():
        each = value if isinstance(value, list) else [value]
        if name in PRIVATE_NUMBERS or not (name in ADDRESSES or name.startswith(GROUPS_OF_SETTINGS)):
            continue
        if value is None or name in TEXT_SETTINGS:
            kept[name] = value
        elif name in ADDRESSES:
            kept[name] = scheme_of(value)
        elif name == "task_routes":
            kept[name] = [_public_router(router) for router in each]
        elif name == "task_annotations":
            kept[name] = [_public_annotation(annotation) for annotation in each]
        elif name == "task_queues":
            kept[name] = public_queues(value)
        elif name == "beat_schedule":
            kept[name] = {key: _public_entry(entry) for key, entry in value.items()}
        elif name in ("broker_transport_options", "task_publish_retry_policy"):
            kept[name] = _public_transport_options(value)
        elif isinstance(value, (int, float)) or re.fullmatch(r"[\d.]+", str(value)):
            kept[name] = value
    return kept


def public_stats(stats: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = only(stats, ("pool", "prefetch_count", "autoscaler", "rusage", "uptime"))
    return kept | {"broker": only(stats.get("broker", {}), ("transport", "heartbeat"))}


def _words(command: str) -> Iterator[str]:
    for word in shlex.split(command, comments=True):
        yield from _words(word) if "celery " in word else [word]  # As in sh -c "celery worker".


def _public_value(flag: str, value: str) -> str:
    if flag in ("-b", "--broker"):
        return scheme_of(value)
    return value if flag in FLAGS_WITH_PUBLIC_VALUES else HIDDEN


def public_command(command: str) -> str:
    """The call of celery in a line of a Procfile, without its variables, addresses and paths."""
    words = list(_words(command))
    begin = next((at for at, word in enumerate(words) if word.rpartition("/")[2] == "celery"), None)
    if begin is None:
        return HIDDEN
    kept = [word for word in words[:begin] if word.startswith("REMAP_SIGTERM=")]
    kept += [
        f"CELERY_BROKER_URL={scheme_of(word)}"
        for word in words[:begin]
        if word.startswith("CELERY_BROKER_URL=")
    ]
    kept.append("celery")
    flag = ""
    for word in words[begin + 1 :]:
        if re.match(r"\d?[<>]|[&|;]", word):
            break
        if parts := re.fullmatch(r"(--[\w-]+|-[EBDqC]*[A-Za-z])(=?)(.*)", word):
            flag = parts[1] if word.startswith("--") else "-" + parts[1][-1]
            kept.append(parts[1] + parts[2] + (parts[3] and _public_value(flag, parts[3])))
            flag = "" if parts[3] else flag
        else:
            is_subcommand = word in ("worker", "beat", "multi", "flower", "events")
            kept.append(word if is_subcommand else _public_value(flag, word))
            flag = ""
    return shlex.join(kept)
