"""Reads `curl` commands into the requests that curl would send. The files that they name are not opened."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath
from urllib.parse import quote

from e2e_verification.discovery.importing.placeholders import PENDING
from e2e_verification.discovery.importing.readers.shell import curl_commands
from e2e_verification.discovery.importing.readers.variables import ForeignVariables
from e2e_verification.discovery.importing.saved import Pairs, SavedFile, SavedRequest, SavedUpload, with_scheme
from e2e_verification.drivers.http.build import FORM, MULTIPART
from e2e_verification.drivers.variables import basic_token

_SHORT = """A=user-agent b=cookie c=cookie-jar C=continue-at d=data D=dump-header e=referer E=cert F=form G=get
    H=header I=head k=insecure K=config L=location m=max-time n=netrc o=output P=ftp-port Q=quote r=range
    t=telnet-option T=upload-file u=user U=proxy-user w=write-out x=proxy X=request y=speed-time Y=speed-limit
    z=time-cond :=next"""
_LONG_NAMES = dict(pair.split("=") for pair in _SHORT.split())
_DATA = frozenset({"data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json"})
_HEADERS = {"user-agent": "User-Agent", "referer": "Referer", "cookie": "Cookie"}
# These change what is sent, or where to, in a way that a probe does not.
_NOT_CARRIED = """abstract-unix-socket aws-sigv4 cacert capath cert config connect-to key proxy range request-target
    resolve time-cond unix-socket variable"""
_FLAGS_NOT_CARRIED = frozenset({"insecure", "digest", "ntlm", "negotiate", "netrc"})
_OTHERS_WITH_A_VALUE = """alt-svc cert-type ciphers connect-timeout continue-at cookie-jar create-file-mode crlfile
    curves delegation dns-interface dns-servers doh-url dump-header ech engine etag-compare etag-save expect100-timeout
    form form-string ftp-port happy-eyeballs-timeout-ms header hsts interface keepalive-time key-type libcurl limit-rate
    local-port login-options max-filesize max-redirs max-time netrc-file noproxy oauth2-bearer output output-dir
    parallel-max pass pinnedpubkey preproxy proto proto-default proto-redir proxy-cacert proxy-capath proxy-cert
    proxy-header proxy-key proxy-pass proxy-user quote rate request retry retry-delay retry-max-time service-name socks4
    socks4a socks5 socks5-hostname speed-limit speed-time stderr telnet-option tls-max tls13-ciphers tlspassword tlsuser
    trace trace-ascii upload-file url url-query user write-out"""
_WITH_A_VALUE = frozenset({*_DATA, *_HEADERS, *_NOT_CARRIED.split(), *_OTHERS_WITH_A_VALUE.split()})
_HOST = re.compile(
    rf"(?:[^\s/]*@)?(?:localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d)|{PENDING.pattern})(?::\w+)?(?:[/?]|$)"
)
_GLOB = re.compile(r"(?<!\\)(?:\{[^{}]*,[^{}]*\}|\[\w+-\w+(?::\d+)?\])")


def read_commands(text: str, name: str, variables: ForeignVariables) -> SavedFile:
    """Return the requests of all `curl` commands in a text, or raise DocumentError."""
    saved = SavedFile("file of curl commands", [])
    for command in curl_commands(text, name, variables):
        for options in _transfers(command.words):
            request = _request_of(options)
            if command.has_subcommand:
                request.lost.append("the output of a command within it, for which a variable stands")
            saved.requests += [_sent_to(url, request, options) for url in _urls(options)]
            saved.secrets += [value.partition(":")[2] for option, value in options if option == "user"]
    return saved


def _transfers(words: list[str]) -> Iterator[Pairs]:
    """Yield the options, by their long names, of each part between `--next`. A word by itself has an empty name."""
    options: Pairs = []
    for option in _options(iter(words)):
        if option[0] == "next":
            yield options
            options = []
        else:
            options.append(option)
    yield options


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            yield name, value if has_value or name not in _WITH_A_VALUE else next(words, "")
        elif word.startswith("-"):
            for at, letter in enumerate(word[1:], 2):
                name = _LONG_NAMES.get(letter, letter)
                if name in _WITH_A_VALUE:
                    yield name, word[at:] or next(words, "")
                    break
                yield name, ""
        else:
            yield "", word


def _urls(options: Pairs) -> list[str]:
    # A word by itself may also be the value of an option that is newer than our list.
    words = [value for name, value in options if name in ("", "url")]
    return [word for word in words if "://" in word] or [word for word in words if _HOST.match(word)][-1:]


def _request_of(options: Pairs) -> SavedRequest:
    given = dict(options)
    request = SavedRequest("GET", "", follows_redirects=bool(given.keys() & {"location", "location-trusted"}))
    for name, value in options:
        _apply(request, name, value)
    has_data = not _DATA.isdisjoint(given) and "get" not in given
    if "json" in given:
        request.default_header("Content-Type", "application/json")
        request.default_header("Accept", "application/json")
    if has_form := bool(given.keys() & {"form", "form-string"}):
        request.default_header("Content-Type", MULTIPART)
    elif has_data:
        request.default_header("Content-Type", FORM)
    usual = (
        "HEAD" if "head" in given else "PUT" if "upload-file" in given else "POST" if has_data or has_form else "GET"
    )
    request.method = given.get("request", usual).upper()
    return request


def _apply(request: SavedRequest, name: str, value: str) -> None:
    if name == "upload-file" or _names_a_file(name, value):
        # Only a person names the file: its text may hold credentials, and each `${...}` in it would be substituted.
        is_the_body = name == "upload-file" or name in _DATA - {"data-urlencode"}
        request.lost.append(f"what --{name} reads from a file{'; name that as `body_file`' if is_the_body else ''}")
    elif name == "header":
        key, has_colon, text = value.partition(":")
        if text.strip() or not has_colon:  # `Name:` takes a header away, and `Name;` sends it empty.
            request.headers.append((key.strip().removesuffix(";"), text.strip()))
    elif name in _HEADERS:
        request.headers.append((_HEADERS[name], value))
    elif name == "user":
        user, _, password = value.partition(":")
        request.headers.append(("Authorization", f"Basic {basic_token(user, password)}"))
    elif name == "oauth2-bearer":
        request.headers.append(("Authorization", f"Bearer {value}"))
    elif name in _DATA:
        separator = "&" if request.body and name != "json" else ""
        request.body += separator + (_encoded(value) if name == "data-urlencode" else value)
    elif name in ("form", "form-string"):
        _add_field(request, value, is_literal=name == "form-string")
    elif name in _FLAGS_NOT_CARRIED or name in _NOT_CARRIED.split():
        request.lost.append(f"the option --{name}")


def _names_a_file(name: str, value: str) -> bool:
    if name in ("data-urlencode", "url-query"):
        return "@" in value.partition("=")[0]
    if name == "cookie":
        return "=" not in value and not PENDING.search(value)
    return name in (_DATA - {"data-raw"}) | {"header"} and value.startswith("@")


def _encoded(field: str) -> str:
    name, has_name, value = field.partition("=")
    return f"{name}={quote(value, safe='')}".removeprefix("=") if has_name else quote(field, safe="")


def _add_field(request: SavedRequest, written: str, *, is_literal: bool) -> None:
    name, _, value = written.partition("=")
    if is_literal:
        request.fields.append((name, value))
        return
    content, *settings = re.split(r";\s*(?=(?:type|filename|headers|encoder)=)", value)
    said = dict(each.split("=", 1) for each in settings)
    if content.startswith("@"):
        file_name = PureWindowsPath(said.get("filename", content[1:]).strip('"')).name
        request.uploads.append(SavedUpload(name, file_name, said.get("type", "")))
    elif content.startswith("<"):
        request.lost.append("what --form reads from a file")
    elif len(content) > 1 and content[0] == content[-1] == '"':  # As Postman writes every value.
        request.fields.append((name, re.sub(r'\\(["\\])', r"\1", content[1:-1])))
    else:
        request.fields.append((name, content))


def _sent_to(url: str, request: SavedRequest, options: Pairs) -> SavedRequest:
    given, lost = dict(options), [*request.lost]
    if not given.keys() & {"g", "globoff"} and _GLOB.search(url):
        lost.append("the list or range in its address, which is taken as text")
    url = re.sub(r"\\([\[\]{}])", r"\1", with_scheme(url)).partition("#")[0]
    added = [value for name, value in options if name == "url-query" and not _names_a_file(name, value)]
    query = [value[1:] if value.startswith("+") else _encoded(value) for value in added]
    query += [request.body] if "get" in given and request.body else []
    if query:
        url += ("&" if "?" in url else "?") + "&".join(query)
    return replace(request, url=url, body="" if "get" in given else request.body, lost=lost)
