"""How the Python tests call the program."""

import subprocess


def acksim(*words, cwd=None):
    return subprocess.run(["acksim", *map(str, words)], cwd=cwd, capture_output=True, text=True)
