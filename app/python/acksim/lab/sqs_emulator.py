"""Runs moto's SQS at HOST PORT until it is killed."""

import logging
import sys
import threading

from moto.server import ThreadedMotoServer
from moto.sqs.models import Queue

# moto's long poll would notice a message that is visible again only once a second.
LOOK_PERIOD = 0.02


def main(host: str, port: str) -> None:
    wait = Queue.wait_for_messages
    Queue.wait_for_messages = lambda queue, _: wait(queue, LOOK_PERIOD)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    ThreadedMotoServer(host, int(port), verbose=False).start()
    threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
