"""Imported by the fork server: calm runs load what every victim would otherwise load for itself."""

import gc
import importlib
import os
import random
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crash import process
from benchmarks.crash.trial import arguments_of, environment_of, prepare
from benchmarks.crash.victims import VICTIMS, WARM_VICTIMS

for _name in os.environ[WARM_VICTIMS].split():
    _world = VICTIMS[_name].world(random.Random(0), set())
    with TemporaryDirectory() as _folder, _world.server:
        prepare(Path(_folder), _world)
        if _world.has_browser:  # The fork server must not be left with a browser's threads and children.
            importlib.import_module("e2e_verification.checks.actions.page_visit")
            continue
        for _command in ("run", "resume", "cleanup"):
            with suppress(SystemExit):
                process.main(arguments_of(_command, _world), Path(_folder), environment_of(_world), None, "")
gc.collect()
gc.freeze()
