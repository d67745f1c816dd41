"""Other releases than the installed ones: the lab takes them from environments that the user names."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import LabError

BROKERS = ("rabbitmq-server", "redis-server")


def use_environments(folders: Sequence[str]) -> None:
    """Puts their brokers and their Celery first, for this process and all that it starts."""
    for folder in (Path(name).absolute() for name in reversed(folders)):
        has_broker = any((folder / "bin" / program).exists() for program in BROKERS)
        packages = [path.parent for path in folder.glob("lib/python*/site-packages/celery")]
        if not has_broker and not packages:
            raise LabError(
                f"{folder} holds neither a broker nor Celery\n"
                "  fix: make it with micromamba create -p FOLDER -c conda-forge rabbitmq-server=3.13"
            )
        if has_broker:
            _put_first("PATH", folder / "bin")
        if packages:
            # The workers run on this interpreter, since acksim's own module is compiled for it.
            python = "{}.{}".format(*sys.version_info)
            own = folder / "lib" / f"python{python}" / "site-packages"
            if own not in packages:
                raise LabError(
                    f"the Celery in {folder} is for another Python than this one, {python}\n"
                    f"  fix: make the environment with python={python}"
                )
            _put_first("PYTHONPATH", own)
            sys.path.insert(0, str(own))


def _put_first(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))
