"""Why an action gave no observation. Errors of httpx and Playwright become these where they arise."""


class Blocked(Exception):
    """Nothing was learned about the product."""


class Unreachable(Blocked):
    """No connection was made, so nothing was sent."""


class Stopped(Blocked):
    """The guard did not let the request out."""


class Failed(Exception):
    """The product misbehaved before there was anything to compare."""


class TimedOut(Failed):
    pass


class ConnectionLost(Failed):
    """The request went out, and its answer did not come back whole."""
