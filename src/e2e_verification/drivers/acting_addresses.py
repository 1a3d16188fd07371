"""Tells from its words whether merely requesting an address may change something, as `/orders/7/cancel` may.

Such an address is requested only where a document names it: never by a crawl, and never by a control.
"""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote

_LOGOUT = re.compile(
    r"(?:log|sign)[\W_]?(?:out|off)|end[\W_]?session|abmelden|d[eé]connexion|로그아웃|ログアウト", re.I
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VERBS = """delete remove destroy erase purge wipe truncate revoke reset cancel approve reject decline unsubscribe
    activate deactivate enable disable toggle impersonate suspend ban unban restart reboot shutdown regenerate
    resend refund terminate uninstall"""
# These are nouns too, or common in names, so they count only where a verb would stand.
_LEADING_VERBS = """accept archive unarchive block unblock clear clone close reopen confirm del drop duplicate enroll
    execute flush follow unfollow generate install join kill leave like lock unlock mark merge migrate move pay
    publish unpublish refresh renew restore retry revert rotate run send set star unstar start stop submit
    subscribe switch sync trash trigger verify vote watch unwatch abort deploy redeploy exec invoke launch pause
    resume provision rebuild reindex reload rerun rollback spawn wake authorize forgot"""
_ANYWHERE, _LEADING = frozenset(_VERBS.split()), frozenset(_LEADING_VERBS.split())
_ENDINGS = frozenset({"sync", "spawn", "token"})  # As in `git-sync`. Asking for a token often makes one.
_GUARDED_LINK = re.compile(r"csrf|xsrf|nonce|token|sesskey|signature", re.IGNORECASE)


@lru_cache(maxsize=4096)  # A crawl meets the same links on every page.
def is_action(address: str, *labels: str) -> bool:
    """Say whether requesting an address looks like it changes something. `labels` are link texts or operation ids."""
    place, _, query = address.partition("?")
    return (
        is_dangerous(address, *labels)
        or any(
            _LEADING.intersection(_words(text)[:1])
            for text in (*_where_a_verb_stands(place), *_query_texts(query), *labels)
        )
        or any(_GUARDED_LINK.search(name) for name, _ in parse_qsl(query))  # Only a link that acts needs protection.
        or not _ENDINGS.isdisjoint(_words(place.rstrip("/").rpartition("/")[2])[-1:])
    )


def is_dangerous(address: str, *labels: str) -> bool:
    """Say whether a request is not to be sent even when a page's own script asks for it."""
    place, _, query = address.partition("?")
    texts = [*(unquote(each) for each in place.split("/") if "{" not in each), *_query_texts(query), *labels]
    return any(_LOGOUT.search(text) or _ANYWHERE.intersection(_words(text)) for text in texts)


def _query_texts(query: str) -> list[str]:
    # Names and values, but for the address of a page to return to.
    return [text for pair in parse_qsl(query, keep_blank_values=True) for text in pair if "/" not in text]


def _where_a_verb_stands(place: str) -> list[str]:
    # Nothing tells a name from a word, so whatever follows a segment may be its object: `/spawn/alice/gpu`.
    segments = [unquote(each) for each in place.split("/") if each and "{" not in each and not each.isdecimal()]
    return [*(each for each in segments if len(_words(each)) == 1), *segments[-2:]]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text[:300])]
