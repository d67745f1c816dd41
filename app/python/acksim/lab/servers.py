"""Private brokers: started from the installed programs, on loopback, in a folder of their own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from .errors import LabError
from .group import Group

LOOPBACK = "127.0.0.1"
BOOT_LIMIT = 180.0
SCHEMES = ("amqp", "amqps", "redis", "rediss")

# RabbitMQ's defaults.
CONSUMER_TIMEOUT = 1800.0
CHANNEL_TICK_INTERVAL = 60.0

# Debian's command on PATH switches to the system service's user and folders; this is the script behind it.
DEBIAN_WRAPPER = Path("/usr/sbin/rabbitmq-server")
DEBIAN_SCRIPT = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")

REDIS_PERSISTENCE = {
    "off": 'save ""',
    "rdb": "save 86400 1",  # So it saves as it stops. The lab takes the other snapshots on time.
    "aof": 'save ""\nappendonly yes',
}


class Daemon:
    """A server's process, which can be stopped and started again on the same data."""

    def __init__(
        self, command: Sequence[str], home: Path, environment: Mapping[str, str], is_up: Callable[[str], bool]
    ) -> None:
        self._name = Path(command[0]).name
        self._log = home / f"{self._name}.log"
        self._spawn = partial(Group, command, self._log, environment, home)
        self._is_up = is_up
        self._group: Group | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()  # Its data is thrown away.

    def start(self) -> None:
        self._log.unlink(missing_ok=True)
        group = self._group = self._spawn()
        deadline = time.monotonic() + BOOT_LIMIT
        while not self._is_up(group.output()):
            if group.program.poll() is not None or time.monotonic() > deadline:
                raise LabError(f"{self._name} did not start. {group.last_words()}")
            time.sleep(0.05)

    def stop(self) -> None:
        """As a service manager does: TERM, and KILL if that takes too long."""
        if self._group is not None:
            self._group.send(signal.SIGTERM, self._group.program.pid)
            with suppress(subprocess.TimeoutExpired):
                self._group.program.wait(BOOT_LIMIT)
        self.kill()

    def kill(self) -> None:
        if self._group is not None:
            self._group.kill()


@dataclass(frozen=True, repr=False)
class Server:
    """How to reach a broker. The addresses hold its password, so there is no repr."""

    url: str
    management_url: str | None = None
    daemon: Daemon | None = None  # None for the user's own broker, which the lab never signals.
    set_memory_alarm: Callable[[bool], None] | None = None

    @property
    def is_private(self) -> bool:
        return self.daemon is not None

    def masked(self, text: str) -> str:
        """The text without the password."""
        if password := urlsplit(self.url).password:
            for spelling in (password, unquote(password)):
                text = text.replace(spelling, "**")
        return text


def users_broker(url: str) -> Server:
    """Takes an address as Celery's `broker_url` does, and spells it so that pika reads it alike."""
    try:
        parts = urlsplit(url.strip())
        is_complete = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_complete = False
    if not is_complete or (scheme := parts.scheme.removeprefix("py")) not in SCHEMES:
        raise LabError(
            "--broker is not the address of a RabbitMQ or a Redis\n"
            "  fix: write amqp://USER:PASSWORD@HOST:PORT/VHOST or redis://:PASSWORD@HOST:PORT/DB, "
            "with any / or # in the password percent-encoded"
        )
    path = "/" + quote(unquote(parts.path[1:]) or "/", safe="") if scheme.startswith("amqp") else parts.path
    return Server(parts._replace(scheme=scheme, path=path).geturl())


@contextmanager
def private_rabbitmq(
    consumer_timeout: float | None = CONSUMER_TIMEOUT,
    channel_tick_interval: float = CHANNEL_TICK_INTERVAL,
    permit_transient_queues: bool | None = None,
) -> Iterator[Server]:
    script = _installed("rabbitmq-server")
    if DEBIAN_SCRIPT.exists() and script.resolve() == DEBIAN_WRAPPER:
        script = DEBIAN_SCRIPT
    amqp, http, distribution, epmd = _free_ports(4)
    password = secrets.token_hex(16)
    timeout = "undefined" if consumer_timeout is None else round(consumer_timeout * 1000)
    permit = f"deprecated_features.permit.transient_nonexcl_queues = {str(permit_transient_queues).lower()}\n"
    with TemporaryDirectory(prefix="acksim-rabbitmq-") as name, ExitStack() as processes:
        home = Path(name)
        (home / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {LOOPBACK}:{amqp}\n"
            f"default_user = lab\n"
            f"default_pass = x{password}\n"
            f"management.tcp.ip = {LOOPBACK}\n"
            f"management.tcp.port = {http}\n"
            f"log.console = true\n"
            f"log.file = false\n"
            f"{permit if permit_transient_queues is not None else ''}"
        )
        # A quorum queue publishes its counts at its tick, which is too seldom for samples by default.
        (home / "advanced.config").write_text(
            f"[{{rabbit, [{{consumer_timeout, {timeout}}}, {{quorum_tick_interval, 500}},"
            f" {{channel_tick_interval, {round(channel_tick_interval * 1000)}}}]}}].\n"
        )
        (home / "enabled_plugins").write_text("[rabbitmq_management].\n")
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith(("RABBITMQ_", "ERL_"))
        }
        environment |= {
            "HOME": name,
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(epmd),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_NODENAME": "acksim@localhost",
            "RABBITMQ_DIST_PORT": str(distribution),
            "RABBITMQ_CONF_ENV_FILE": str(home / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
            "RABBITMQ_CONFIG_FILES": str(home / "conf.d"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(home / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(home / "data"),
            "RABBITMQ_LOG_BASE": str(home / "log"),
            # At boot RabbitMQ tries its distribution port on every interface unless it is told of one.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        # Left to itself, Erlang starts the port mapper as a daemon that outlives the broker.
        mapper = [str(_installed("epmd")), "-address", LOOPBACK, "-port", str(epmd)]
        processes.enter_context(Daemon(mapper, home, environment, lambda _: _listens(epmd)))
        daemon = processes.enter_context(
            Daemon([str(script)], home, environment, lambda log: "startup complete" in log)
        )

        def set_memory_alarm(is_on: bool) -> None:
            """What `rabbitmqctl set_vm_memory_high_watermark` does, without its second of booting."""
            program = Path(mapper[0]).resolve().with_name("erl_call")
            call = f"vm_memory_monitor set_vm_memory_high_watermark [{0.0 if is_on else 0.6}]"
            command = [str(program), "-sname", "acksim@localhost", "-a", call]
            done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            if done.stdout.strip() != "ok":
                raise LabError(f"RabbitMQ's memory limit could not be set: {done.stdout}{done.stderr}")

        login = f"lab:x{password}@{LOOPBACK}"
        yield Server(f"amqp://{login}:{amqp}/", f"http://{login}:{http}", daemon, set_memory_alarm)


@contextmanager
def private_redis(persistence: str = "off") -> Iterator[Server]:
    program = _installed("redis-server")
    (port,) = _free_ports(1)
    password = secrets.token_hex(16)
    with TemporaryDirectory(prefix="acksim-redis-") as name:
        home = Path(name)
        (home / "redis.conf").write_text(
            f"bind {LOOPBACK}\nport {port}\nrequirepass {password}\n{REDIS_PERSISTENCE[persistence]}\n"
        )
        command = [str(program), "redis.conf"]
        with Daemon(command, home, os.environ, lambda log: "ready to accept" in log.lower()) as daemon:
            yield Server(f"redis://:{password}@{LOOPBACK}:{port}/0", daemon=daemon)


@contextmanager
def private_sqs() -> Iterator[Server]:
    """An emulator. Its clients get a made-up key and its address, so they look for nothing else."""
    (port,) = _free_ports(1)
    command = [sys.executable, "-P", str(Path(__file__).with_name("sqs_emulator.py")), LOOPBACK, str(port)]
    with (
        TemporaryDirectory(prefix="acksim-sqs-") as name,
        Daemon(command, Path(name), os.environ, lambda _: _listens(port)) as daemon,
    ):
        yield Server(f"sqs://lab:{secrets.token_hex(16)}@{LOOPBACK}:{port}", daemon=daemon)


def _installed(program: str) -> Path:
    found = shutil.which(program)
    if found is None:
        raise LabError(
            f"{program} is not on PATH\n  fix: install it, or name a running broker with --broker URL"
        )
    return Path(found)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
