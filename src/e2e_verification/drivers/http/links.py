"""Reads the Link header, as RFC 8288 has it. httpx stops at the first quoted `=`, and knows one relation to a link."""

import re
from collections.abc import Mapping

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LINK = re.compile(rf'<([^<>]*)>((?:[^,"]|{_QUOTED})*)')
_PARAMETER = re.compile(rf';\s*([^\s;="]+)\s*=\s*({_QUOTED}|[^;"]*)')


def next_link(headers: Mapping[str, str]) -> str | None:
    """Return the address of the next page as the header wrote it, if it names one."""
    for address, parameters in _LINK.findall(headers.get("link", "")):
        relations = next((value for name, value in _PARAMETER.findall(parameters) if name.lower() == "rel"), "")
        if "next" in relations.strip('"').lower().split():
            return str(address).strip()
    return None
