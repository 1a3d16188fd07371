"""What the shop holds when it opens. Addresses, numbers and accounts are from ranges that belong to nobody."""

from e2e_verification.demo.accounts import ALICE, BOB

PRICES_IN_CENTS = {
    "Tea towel": 150,
    "Blue kettle": 2999,
    "Oak tray": 1840,
    "Stoneware mug": 725,
    "Copper pan": 5410,
    "Linen apron": 2200,
}

# owner, item, quantity, note, status
ORDERS = (
    ("alice", "Tea towel", 4, "", "shipped"),
    ("bob", "Stoneware mug", 2, "Leave at the door", "shipped"),
    ("alice", "Oak tray", 1, "Gift wrap, please", "shipped"),
    ("bob", "Linen apron", 1, "", "paid"),
    ("alice", "Stoneware mug", 6, "=SUM(1+1)", "paid"),  # A spreadsheet would run this note.
    ("bob", "Tea towel", 10, "", "paid"),
    ("alice", "Blue kettle", 2, "Ring twice", "new"),
    ("bob", "Copper pan", 1, "Deliver after noon", "new"),
    ("alice", "Linen apron", 2, "", "new"),
    ("bob", "Oak tray", 3, "", "new"),
    ("alice", "Tea towel", 1, "", "new"),
    ("bob", "Stoneware mug", 4, "", "new"),
)


def customers() -> list[tuple[str | None, str, str, str, str]]:
    """Return the sample customers. There are enough of them to make their page scroll."""
    people = [(ALICE.login, ALICE.name), (BOB.login, BOB.name), *((None, f"Sample Guest {n}") for n in range(3, 25))]
    return [
        (login, name, f"{login or f'guest{n}'}@example.test", f"+1-202-555-01{n:02}", f"XX00SAMPLE00000000{n:02}")
        for n, (login, name) in enumerate(people, start=1)
    ]
