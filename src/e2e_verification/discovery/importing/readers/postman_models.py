"""What is used of a Postman collection, in the formats 2.0 and 2.1, and of an environment."""

from typing import Any

from e2e_verification.discovery.importing.readers.lenient import AnyText, LenientModel


class PostmanPair(LenientModel):
    """A header, a parameter, a form's field or a variable."""

    key: AnyText = ""
    id: AnyText = ""  # A variable may have it in place of `key`.
    value: AnyText = ""
    type: AnyText = ""
    disabled: bool = False
    enabled: bool = True  # An environment says it this way.
    src: list[str] | str = ""
    content_type: str = ""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        key, _, value = written.partition(":")
        return {"key": key.strip(), "value": value.strip()}


def in_use(pairs: list[PostmanPair]) -> list[PostmanPair]:
    """Return the entries that have a name and are not switched off."""
    return [each for each in pairs if (each.key or each.id) and each.enabled and not each.disabled]


class PostmanAuth(LenientModel):
    """How a request logs in."""

    type: str = "inherit"
    settings: list[PostmanPair] = []

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        settings = written.get(str(written.get("type")))
        if isinstance(settings, dict):  # 2.0
            settings = [{"key": key, "value": value} for key, value in settings.items()]
        return {"type": written.get("type"), "settings": settings}


class PostmanUrl(LenientModel):
    """An address. Postman sends the parts, and keeps `raw` for display."""

    raw: str = ""
    protocol: str = ""
    host: list[AnyText] | str = ""
    port: AnyText = ""
    path: str = ""
    query: list[PostmanPair] | None = None
    variable: list[PostmanPair] = []

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(path := written.get("path"), list):
            segments = (each.get("value") if isinstance(each, dict) else each for each in path)
            return {**written, "path": "/".join("" if each is None else str(each) for each in segments)}
        return {"raw": written} if isinstance(written, str) else written


class PostmanGraphql(LenientModel):
    """A body in the mode `graphql`."""

    query: str = ""
    variables: AnyText = ""


class PostmanBody(LenientModel):
    """A body. Only the key that `mode` names counts."""

    mode: str = ""
    raw: AnyText = ""
    language: str = ""
    urlencoded: list[PostmanPair] | str = []
    formdata: list[PostmanPair] = []
    graphql: PostmanGraphql = PostmanGraphql()
    disabled: bool = False

    @classmethod
    def expand(cls, written: Any) -> Any:
        match written:
            case {"options": {"raw": {"language": language}}}:
                return {**written, "language": language}
            case str():
                return {"mode": "raw", "raw": written}
        return written


class PostmanRequest(LenientModel):
    """A request. An address alone is short for a GET."""

    method: str = "GET"
    url: PostmanUrl = PostmanUrl()
    header: list[PostmanPair] = []
    body: PostmanBody = PostmanBody()
    auth: PostmanAuth = PostmanAuth()

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(written.get("header"), str):
            return {**written, "header": written["header"].splitlines()}
        return {"url": written} if isinstance(written, str) else written


class PostmanEvent(LenientModel):
    """A script that runs before a request or after it."""

    listen: str = ""
    lines: list[AnyText] = []
    disabled: bool = False

    @classmethod
    def expand(cls, written: Any) -> Any:
        match written:
            case {"script": {"exec": list(lines)}}:
                return {**written, "lines": [line for line in lines if line]}
            case {"script": {"exec": str(text)} | str(text)}:
                return {**written, "lines": [text]}
        return written


class PostmanAnswer(LenientModel):
    """An answer that was saved as an example."""

    code: AnyText = ""


class PostmanBehaviour(LenientModel):
    """The settings of a request."""

    follow_redirects: bool | None = None
    disable_body_pruning: bool | None = None


class PostmanItem(LenientModel):
    """A request, a folder or the collection itself."""

    name: AnyText = ""
    item: list["PostmanItem"] = []
    request: PostmanRequest | None = None
    response: list[PostmanAnswer] = []
    auth: PostmanAuth = PostmanAuth()
    event: list[PostmanEvent] = []
    variable: list[PostmanPair] = []
    protocol_profile_behavior: PostmanBehaviour = PostmanBehaviour()

    @classmethod
    def expand(cls, written: Any) -> Any:
        match written:
            case {"info": {"name": name}}:
                return {**written, "name": name}
        return written


class PostmanEnvironment(LenientModel):
    """An exported environment."""

    values: list[PostmanPair]
