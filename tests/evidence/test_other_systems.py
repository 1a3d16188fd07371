"""What Windows and macOS need, simulated: these tests show which calls are made, not what those systems do."""

import asyncio
import fcntl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from e2e_verification.app import options
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.programs.run import Program, ProgramCall, run_program
from e2e_verification.evidence import files
from e2e_verification.evidence.records import Invocation


def test_on_windows_a_file_that_a_scanner_holds_is_replaced_later(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def held(path, goal):
        if refusals:
            raise refusals.pop()
        return replace(path, goal)

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "replace", held)
    files.replace_file(tmp_path / "run.json", b"new")

    assert (tmp_path / "run.json").read_bytes() == b"new"


def test_on_macos_the_drive_is_told_to_flush(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    files.replace_file(tmp_path / "run.json", b"new")

    assert asked == [51]


def test_on_windows_a_variable_is_found_in_any_case(monkeypatch):
    monkeypatch.setattr(options, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("DEPOT_URL", "here")

    assert options.Options(Invocation()).environ().get("depot_url") == "here"


def test_on_windows_a_program_gets_a_process_group_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)

    with pytest.raises(Blocked, match="creationflags is only supported on Windows"):
        asyncio.run(run_program(ProgramCall(Program("p", [sys.executable, "-c", ""]), tmp_path, 30)))
