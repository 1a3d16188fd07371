"""The state that each of a role's checks starts from, in which nothing changes but renewed credentials."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from playwright.async_api import BrowserContext, CDPSession, Error

from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.evidence.redaction.credentials import tokens_in_storage

_SHORTEST_TOKEN = 12  # A shorter value under a name such as `sortKey` is a preference.
_REPLACE_ITEM = """((origin, area, name, value) => {
  if (location.origin === origin && window[area].getItem(name) !== null) window[area].setItem(name, value);
})"""
_Key = tuple[str, ...]


class StartingState:
    """What the login and `setup` left. A credential is a cookie or a stored token that the login left.

    One that a page replaces is replaced here and in the role's other open pages, as the old one may be dead.
    """

    def __init__(self, state: LoginState | None = None, login: LoginState | None = None) -> None:
        self.state = state = deepcopy(state or LoginState())
        self.renewals = 0
        self._working: dict[BrowserContext, CDPSession] = {}
        credentials = {key for key, _ in _credentials_in(login or LoginState())}
        # Every value so far. An answer that comes late must not bring an old one back.
        self._values = {key: {value} for key, value in _credentials_in(state) if key in credentials}

    @property
    def has_stored_tokens(self) -> bool:
        return any(key[0].endswith("Storage") for key in self._values)

    def enter(self, context: BrowserContext, cdp: CDPSession) -> None:
        """Keep a context's credentials up to date from now on."""
        self._working[context] = cdp

    async def leave(self, context: BrowserContext) -> None:
        """Take over the cookies that a context has renewed, and stop keeping it up to date."""
        try:
            await self.note_cookies(context)
        finally:
            self._working.pop(context, None)

    async def current(self) -> LoginState:
        """Return the state with all that the open pages have renewed."""
        await asyncio.gather(*map(self.note_cookies, [*self._working]))
        return self.state

    async def note_cookies(self, context: BrowserContext, cookies: list[Any] | None = None) -> None:
        """Take over the cookies that a context has renewed. They are read from it unless they are given."""
        if not any(key[0] == "cookie" for key in self._values):
            return
        before = self.renewals
        for cookie in await cookies_of(context) if cookies is None else cookies:
            key = _key_of(cookie)
            if key in self._values and _is_credential(cookie):
                kept = next(each for each in self.state.stored["cookies"] if _key_of(each) == key)
                prolonged = kept["value"] == cookie["value"] and 0 < kept.get("expires", -1) < cookie["expires"]
                if self._is_new(key, cookie["value"]) or prolonged:
                    kept.update(cookie)
        if self.renewals > before:
            await asyncio.gather(*(self._catch_up(each) for each in [*self._working] if each is not context))

    async def _catch_up(self, context: BrowserContext) -> None:
        # Only an old value is replaced: a page that has logged out stays so.
        held = {_key_of(each): each["value"] for each in await cookies_of(context)}
        old = {key for key, value in held.items() if value in self._values.get(key, ())}
        cookies: list[Any] = self.state.stored["cookies"]
        if newer := [each for each in cookies if _key_of(each) in old and held[_key_of(each)] != each["value"]]:
            async with _unless_closed(context):
                await context.add_cookies(newer)

    async def note_item(self, context: BrowserContext, event: dict[str, Any]) -> None:
        """Take over a token that a page has put into its localStorage or sessionStorage."""
        place, name, value = event["storageId"], event["key"], event["newValue"]
        area = "localStorage" if place["isLocalStorage"] else "sessionStorage"
        origin = place.get("securityOrigin") or place.get("storageKey", "").rstrip("/")
        if not self._is_new((area, origin, name), _tokens_in(value, name)):
            return
        if area == "sessionStorage":
            self.state.session_storage[name] = value
        else:
            items = (item for each in self.state.stored["origins"] if each["origin"] == origin for item in each[area])  # type: ignore[literal-required]
            next(item for item in items if item["name"] == name)["value"] = value
        call = {"expression": f"{_REPLACE_ITEM}(...{json.dumps([origin, area, name, value])})"}
        others = [cdp for each, cdp in self._working.items() if each is not context]
        await asyncio.gather(*(cdp.send("Runtime.evaluate", call) for cdp in others), return_exceptions=True)

    def note_databases(self, now: LoginState) -> None:
        """Take over the records of IndexedDB whose tokens a page has renewed."""
        renewed = {key: record for key, record in _records_in(now) if self._is_new(key, _tokens_in_record(record))}
        if renewed:  # In a copy, by which contexts with the old records are known.
            self.state = replace(self.state, stored=deepcopy(self.state.stored))
            for key, record in _records_in(self.state):
                record.update(renewed.get(key, {}))

    def _is_new(self, key: _Key, value: str) -> bool:
        if not value or key not in self._values or value in self._values[key]:
            return False
        self._values[key].add(value)
        self.renewals += 1
        return True


def _credentials_in(state: LoginState) -> Iterator[tuple[_Key, str]]:
    """Yield where each credential is, and the part of it that is secret."""
    yield from ((_key_of(each), each["value"]) for each in state.stored["cookies"] if _is_credential(each))
    stored: list[tuple[_Key, str]] = [(key, _tokens_in_record(record)) for key, record in _records_in(state)]
    for name, value in state.session_storage.items():
        stored.append((("sessionStorage", state.session_origin, name), _tokens_in(value, name)))
    for origin, items in state.local_storage_by_origin.items():
        stored += [(("localStorage", origin, name), _tokens_in(value, name)) for name, value in items.items()]
    yield from ((key, tokens) for key, tokens in stored if tokens)


def _is_credential(cookie: Any) -> bool:
    return bool(cookie.get("httpOnly") or _tokens_in(unquote(cookie["value"]), cookie["name"]))


def _key_of(cookie: Any) -> _Key:
    return "cookie", cookie["name"], cookie.get("domain", ""), cookie.get("path", "/")


def _tokens_in(value: object, name: str) -> str:
    return " ".join(sorted(each for each in tokens_in_storage(value, name) if len(each) >= _SHORTEST_TOKEN))


def _tokens_in_record(record: dict[str, Any]) -> str:
    return _tokens_in(record.get("value", record.get("valueEncoded")), str(record.get("key", "")))


def _records_in(state: LoginState) -> Iterator[tuple[_Key, dict[str, Any]]]:
    origins: list[Any] = state.stored["origins"]
    databases = ((each["origin"], database) for each in origins for database in each.get("indexedDB") or ())
    for origin, database in databases:
        for store in database["stores"]:
            for record in store["records"]:
                value = record.get("value")
                own_key = value.get(store.get("keyPath")) if isinstance(value, dict) else None
                key = json.dumps([record.get("key"), record.get("keyEncoded"), own_key])
                yield ("indexedDB", origin, database["name"], store["name"], key), record


async def cookies_of(context: BrowserContext) -> list[Any]:
    """Return the cookies that a context holds now; none if it has been closed."""
    async with _unless_closed(context):
        return await context.cookies()
    return []


@asynccontextmanager
async def _unless_closed(context: BrowserContext) -> AsyncIterator[None]:
    """Leave the block if another check closes the context. A call that is under way then may never be answered."""

    def give_up(_: BrowserContext) -> None:
        deadline.reschedule(0)

    with suppress(Error, TimeoutError):
        async with asyncio.timeout(None) as deadline:
            context.on("close", give_up)
            try:
                yield
            finally:
                context.remove_listener("close", give_up)
