"""Other releases than the installed ones, from an environment."""

import os
import shutil
import sys

import pytest

from acksim.lab.environments import use_environments
from acksim.lab.errors import LabError

PYTHON = "python{}.{}".format(*sys.version_info)


@pytest.fixture(autouse=True)
def private_paths(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_their_broker_and_their_celery_come_first(tmp_path):
    broker = tmp_path / "rabbitmq" / "bin" / "rabbitmq-server"
    broker.parent.mkdir(parents=True)
    broker.touch(0o755)
    packages = tmp_path / "celery" / "lib" / PYTHON / "site-packages"
    (packages / "celery").mkdir(parents=True)
    use_environments([str(tmp_path / "rabbitmq"), str(tmp_path / "celery")])
    assert shutil.which("rabbitmq-server") == str(broker)
    assert sys.path[0] == os.environ["PYTHONPATH"].split(os.pathsep)[0] == str(packages)


def test_an_environment_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(LabError, match="holds neither a broker nor Celery"):
        use_environments([str(tmp_path)])
    (tmp_path / "lib" / "python3.1" / "site-packages" / "celery").mkdir(parents=True)
    with pytest.raises(LabError, match="for another Python"):
        use_environments([str(tmp_path)])
