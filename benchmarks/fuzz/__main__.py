"""python -m benchmarks.fuzz: exits 1 if a parser crashed, hung or took too much memory. It needs atheris, and Linux."""

import argparse
import io
import json
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import redirect_stderr
from pathlib import Path

import atheris

from benchmarks.fuzz.mutations import expanded, unexpanded, with_a_piece, with_another_value

with redirect_stderr(io.StringIO()), atheris.instrument_imports(include=["e2e_verification"]):
    from benchmarks.fuzz.parsers import PARSERS, FuzzedParser

_SECONDS_PER_INPUT = 3  # Of processor time, as are all times here.
_MOST_MEMORY = 2_000_000_000


class Hang(BaseException):
    """Passes every handler of the parser."""


def _hang(*_: object) -> None:
    raise Hang


def _mutate(data: bytes, longest: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.95:  # A long input costs as much as a hundred others.
        data = unexpanded(data)
    if chance.random() < 0.6 and (changed := with_another_value(data, chance)):
        return changed[:longest]
    return with_a_piece(data, chance)[:longest] if chance.random() < 0.1 else atheris.Mutate(data, longest)


def fuzz(name: str, parser: FuzzedParser, options: argparse.Namespace) -> None:
    """Fuzz in this process, and end it. A finding does not end the search, and each place is reported once."""
    findings, inputs, report = set[str](), 0, os.fdopen(os.dup(1), "w", buffering=1)

    def try_input(data: bytes) -> None:
        nonlocal inputs
        inputs += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_PER_INPUT)
            parser.read(expanded(data))
        except parser.errors:
            pass
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            frames = traceback.extract_tb(error.__traceback__)
            last = [each for each in frames if "e2e_verification" in each.filename or each is frames[1]][-1]
            place = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
            if place not in findings:
                findings.add(place)
                (file := options.findings / f"{name}-{len(findings)}").write_bytes(expanded(data))
                print(f"  {place}: {str(error)[:100]!a}; the input is in {file}", file=report)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.process_time() > options.seconds:
            print(f"{name}: {inputs} inputs, {len(findings)} findings", file=report)
            os._exit(bool(findings))

    Path("corpus").mkdir()
    for number, seed in enumerate(parser.seeds):
        data = seed if isinstance(seed, bytes) else (seed if isinstance(seed, str) else json.dumps(seed)).encode()
        Path("corpus", str(number)).write_bytes(data)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, _hang)
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    flags = [f"-seed={options.seed}", "-max_len=12000", "-timeout=120", f"-artifact_prefix={options.findings}/{name}-"]
    atheris.Setup([sys.argv[0], "corpus", *flags], try_input, custom_mutator=_mutate)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; all by default")
    parser.add_argument("--seconds", type=float, default=10, help="of processor time, for each parser")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--findings", type=Path, default=Path("evidence/fuzz"), help="the folder for the inputs")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"there is no parser {unknown.pop()}")
    options.findings = options.findings.resolve()
    options.findings.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in options.parsers or PARSERS:
        with tempfile.TemporaryDirectory() as folder:
            if not (child := os.fork()):
                os.chdir(folder)
                fuzz(name, PARSERS[name], options)
            failed += [name] if os.waitpid(child, 0)[1] else []
    print(f"Failed: {', '.join(failed)}. See {options.findings}." if failed else "No parser failed.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
