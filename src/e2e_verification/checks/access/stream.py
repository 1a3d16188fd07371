"""How long a cell reads an answer that turns out to be an event stream."""

from dataclasses import replace

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.http.messages import Request
from e2e_verification.drivers.http.streams import StreamWatch

_LEAST_SECONDS = 1  # Enough for an event that refuses, which comes first.


def with_stream_watch(request: Request, row: AccessRow, context: ActionContext) -> Request:
    """Return the row's request with a limit for a stream, so that the row needs no `stream` and never hangs."""
    proof = render_text(row.proof, context.scope) if row.proof else None
    longest = context.target.timeout_seconds / 2
    if context.must_be_refused and proof:
        # Whatever `stream` says, the proof is awaited for longer than an allowed role needed.
        asked = (row.stream and row.stream.seconds) or _LEAST_SECONDS
        watch = StreamWatch(max(context.watch_seconds or longest, asked), proof)
    elif row.stream and not context.must_be_refused:
        return request
    elif request.method != "GET" or (row.expect.written() - {"status", "headers"} and not context.must_be_refused):
        watch = StreamWatch(longest)
    else:
        watch = StreamWatch(longest, proof) if proof else StreamWatch(min(_LEAST_SECONDS, longest))
    return replace(request, stream_watch=watch)
