"""What a GraphQL answer that has only errors says about the mutation that it answers."""

from e2e_verification.drivers.permit import Ticket
from e2e_verification.expect.graphql import GraphqlAnswer


def mark_effect(ticket: Ticket, failure: GraphqlAnswer, *, was_turned_down: bool) -> None:
    """Tell the ticket whether its mutation was carried out, refused, or may have been either."""
    if failure.failed_below_the_top:
        ticket.mark_done()
    elif was_turned_down or failure.was_invalid:
        ticket.mark_refused()
    else:  # Like a server error, it may have come after the change was stored.
        ticket.mark_sending()
