"""Imported by the fork server: one calm run loads what every victim would otherwise load for itself."""

import gc
import random
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crash import victim
from benchmarks.crash.trial import arguments_of, environment_of, prepare
from benchmarks.crash.worlds import StormyDesk

_world = StormyDesk(random.Random(0), set())
with TemporaryDirectory() as _folder, _world.server, suppress(SystemExit):
    prepare(Path(_folder), _world)
    victim.main(arguments_of("run", _world), Path(_folder), environment_of(_world), None, "")
gc.collect()
gc.freeze()
