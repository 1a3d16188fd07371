"""Running a program that the operator bound: no shell, a named environment, bounded output, and nothing left alive."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.messages import MEGABYTE
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.programs import process_tree
from e2e_verification.drivers.target import RuntimeSettings

_WINDOWS = sys.platform == "win32"
_NEEDED_TO_START = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP") if _WINDOWS else ("PATH",)
# With one of these and a file from `inputs`, a document could make the bound program run code of its own.
_LOADS_CODE = re.compile(
    r"PATH|PATHEXT|COMSPEC|LD_\w+|DYLD_\w+|GCONV_PATH|BASH_ENV|BASH_FUNC_.+|SHELLOPTS|ZDOTDIR"
    r"|PYTHON(?:PATH|HOME|STARTUP|USERBASE|WARNINGS|BREAKPOINT|PYCACHEPREFIX|PLATLIBDIR)|NODE_(?:OPTIONS|PATH)"
    r"|PERL5?(?:OPT|LIB)|RUBY(?:OPT|LIB)|CLASSPATH|(?:JAVA_TOOL|JDK_JAVA|_JAVA)_OPTIONS|DOTNET_STARTUP_HOOKS"
    r"|GIT_(?:SSH|SSH_COMMAND|PROXY_COMMAND|EXTERNAL_DIFF|EXEC_PATH)|\w+_ASKPASS|OPENSSL_(?:CONF|MODULES|ENGINES)",
    re.IGNORECASE,
)
_PYTHON = re.compile(r"(?:pythonw?|pypy|py)[\d.]*t?(?:\.exe)?", re.IGNORECASE)
_PYTHON_MODULES = (".py", ".pyc", ".pyw", ".pyd", ".so")
_CMD_SYNTAX = re.compile(r'[&|<>^%!"\r\n]')
_LOOK_SECONDS = 0.2  # Between looks at which processes the program has started.
_DRAIN_SECONDS = 1


@dataclass(frozen=True)
class Program:
    """A program that the operator bound to a name."""

    name: str
    words: Sequence[str]


@dataclass(frozen=True)
class ProgramCall:
    """One run of a program: its arguments, its input and its limits."""

    program: Program
    directory: Path
    seconds: float
    args: Sequence[str] = ()
    stdin: bytes = b""
    environment: Mapping[str, str] = field(default_factory=dict)  # All of it; see `environment_for`.
    max_output_mb: int = 50


@dataclass(frozen=True)
class ProgramResult:
    """How a program ended, and what it printed."""

    exit_code: int
    stdout: str
    stderr: str
    elapsed_ms: int
    unwatched_ms: int
    cut_off: str = ""  # Why we ended it, if we did.


def bound_program(settings: RuntimeSettings, name: str) -> Program:
    """Return the program that the operator bound to a name, with its paths made absolute."""
    if name not in settings.commands:
        raise Blocked(f"no program is bound to '{name}'; allow one with --command {name}=PROGRAM")
    first, *rest = _split(name, settings.commands[name]) or [""]
    executable = shutil.which(first, path=settings.environ.get("PATH"))
    if executable is None:
        raise Blocked(f"--command {name}: '{first}' is not an executable file or a program on the PATH")
    return Program(name, [str(Path(executable).absolute()), *map(_absolute_if_a_path, rest)])


def _split(name: str, line: str) -> list[str]:
    if os.path.isfile(line):  # noqa: PTH113 - a path with spaces in it; Path.is_file raises for a long line.
        return [str(Path(line).absolute())]
    try:
        return shlex.split(line.replace("\\", "\\\\") if _WINDOWS else line)
    except ValueError as error:
        raise Blocked(f"--command {name}: the program's line cannot be split ({str(error).lower()})") from None


def _absolute_if_a_path(word: str) -> str:
    # A bare word that names a directory here, such as `build`, is more likely a subcommand.
    is_path = os.path.isfile(word) or (("/" in word or os.sep in word) and os.path.exists(word))  # noqa: PTH110, PTH113
    return str(Path(word).absolute()) if is_path else word


def environment_for(settings: RuntimeSettings, named: Mapping[str, str]) -> dict[str, str]:
    """Return a program's whole environment, or raise Blocked for a variable that decides what code runs."""
    for name, value in named.items():
        if _LOADS_CODE.fullmatch(name) and value != settings.environ.get(name):
            raise Blocked(f"a document may not choose {name}, which decides what code runs; pass on ${{env:{name}}}")
    return {name: settings.environ[name] for name in _NEEDED_TO_START if name in settings.environ} | dict(named)


def refuse_importable_inputs(program: Program, inputs: Iterable[str]) -> None:
    """Raise Blocked if an input could replace the program.

    `python -m` and `-c` import from the working directory first.
    """
    flags = re.match(r"((?:-[a-zA-Z]+ |-[WX] ?\S+ )*?-[a-zA-Z]*?)[mc]", " ".join(program.words[1:]))
    if not (flags and _PYTHON.fullmatch(Path(program.words[0]).name)) or re.search(r"(?:^| )-[a-zA-V]*[IP]", flags[1]):
        return
    for name in inputs:
        if name.lower().endswith(_PYTHON_MODULES):
            raise Blocked(f"{program.name} could import the input '{name}' as its own code; bind it as `python -P ...`")


async def run_program(call: ProgramCall, ticket: Ticket | None = None) -> ProgramResult:
    """Run a program to its end, and mark its ticket. Raises Blocked if it could not be started."""
    ticket = ticket or Ticket(Risk.READ_ONLY, 0)
    ticket.mark_not_sent()
    watch = Stopwatch()
    transport, output = await _start(call)
    ticket.mark_started()
    pid = transport.get_pid()
    tree = process_tree.tree_of(pid)
    with closing(transport):
        try:
            with _ended_if_we_die(pid):
                _feed(transport, call.stdin)
                while not output.over.done() and (left := call.seconds - watch.seconds) > 0:
                    if not (await asyncio.wait([output.over], timeout=min(left, _LOOK_SECONDS)))[0]:
                        tree |= process_tree.tree_of(pid)
            times, in_time = (watch.elapsed_ms, watch.unwatched_ms), output.over.done()
        finally:
            process_tree.end_tree(pid, tree)
            await asyncio.wait([output.drained], timeout=_DRAIN_SECONDS)
    cut_off = "" if in_time else f"it was still running after {call.seconds:g} s (timeout_seconds)"
    if output.overflowed:
        cut_off = f"it printed more than the limit of {call.max_output_mb} MB (defaults.max_response_mb)"
    exit_code = transport.get_returncode()
    if exit_code == 0 and not cut_off:
        ticket.mark_done()
    return ProgramResult(-1 if exit_code is None else exit_code, output.text(1), output.text(2), *times, cut_off)


class _Output(asyncio.SubprocessProtocol):
    """Gathers a program's output.

    Unlike asyncio's Process, it tells the program's end from that of its pipes, which a child may hold open.
    """

    def __init__(self, limit: int) -> None:
        loop = asyncio.get_running_loop()
        self.over: asyncio.Future[None] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()
        self.overflowed = False
        self._room = limit
        self._streams = {1: bytearray(), 2: bytearray()}

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._streams[fd] += data[: self._room]
        if len(data) > self._room:
            self.overflowed = True
            self.process_exited()
        self._room = max(0, self._room - len(data))

    def process_exited(self) -> None:
        if not self.over.done():
            self.over.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)

    def text(self, fd: int) -> str:
        return decoded(self._streams[fd])


def decoded(content: bytes | bytearray) -> str:
    """Return a program's output or file, the same on every system."""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _start(call: ProgramCall) -> tuple[asyncio.SubprocessTransport, _Output]:
    program = call.program
    if _WINDOWS and program.words[0].lower().endswith((".bat", ".cmd")) and _CMD_SYNTAX.search("".join(call.args)):
        raise Blocked(f"{program.name} is a batch file, and cmd.exe would read these arguments as commands")
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            lambda: _Output(call.max_output_mb * MEGABYTE),
            *program.words,
            *call.args,
            cwd=call.directory,
            env=call.environment,
            start_new_session=True,
            creationflags=_own_group(),
        )
    except (OSError, ValueError) as error:
        raise Blocked(f"{program.name} could not be started: {getattr(error, 'strerror', None) or error}") from None


def _own_group() -> int:
    """Return the flag that keeps Ctrl-C from a program in mid-write on Windows, as a new session does elsewhere."""
    return getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def _feed(transport: asyncio.SubprocessTransport, stdin: bytes) -> None:
    pipe = transport.get_pipe_transport(0)
    assert isinstance(pipe, asyncio.WriteTransport)
    if stdin and not pipe.is_closing():
        pipe.write(stdin)
    pipe.close()


@contextmanager
def _ended_if_we_die(pid: int) -> Iterator[None]:
    # A program that outlived a killed run would go on writing behind the back of its cleanup.
    command = [sys.executable, "-P", process_tree.__file__, str(pid)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True, creationflags=_own_group()
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()
