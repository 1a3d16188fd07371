"""The shop's records in SQLite. Money is kept as whole cents and leaves as exact decimals."""

import sqlite3
import threading
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, computed_field

from e2e_verification.demo import stock

Status = Literal["new", "paid", "shipped"]

_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = MEMORY;
PRAGMA foreign_keys = ON;
CREATE TABLE customers (id INTEGER PRIMARY KEY, login, name, email, phone, iban);
CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT, owner, item, cents, quantity, note, status, address);
CREATE TABLE shares (order_id REFERENCES orders ON DELETE CASCADE, login, ended);
CREATE TABLE activity (id INTEGER PRIMARY KEY, order_id REFERENCES orders ON DELETE CASCADE, action, note);
CREATE TABLE attachments (id INTEGER PRIMARY KEY, order_id REFERENCES orders ON DELETE CASCADE, name, bytes, sha256);
CREATE TRIGGER placed AFTER INSERT ON orders
    BEGIN INSERT INTO activity VALUES (NULL, new.id, 'placed', new.note); END;
CREATE TRIGGER changed AFTER UPDATE ON orders
    BEGIN INSERT INTO activity VALUES (NULL, new.id, 'changed', new.note); END;
CREATE TABLE outbox (id INTEGER PRIMARY KEY, body);
CREATE TABLE settings (banner, webhook_url);
INSERT INTO settings VALUES ('Delivery is free today.', '');
"""
_ADD_ORDER = "INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING *"


class Customer(BaseModel):
    """One customer record."""

    id: int
    login: str | None
    name: str
    email: str
    phone: str
    iban: str


class Order(BaseModel):
    """One order."""

    id: int
    owner: str
    item: str
    quantity: int
    price: Decimal
    status: Status
    note: str
    address: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> Decimal:
        return self.price * self.quantity


class Activity(BaseModel):
    """Something that happened to an order, with the note that it had then."""

    order_id: int
    action: Literal["placed", "changed"]
    note: str


class Attachment(BaseModel):
    """A file attached to an order."""

    id: int
    order_id: int
    name: str
    bytes: int
    sha256: str


class Settings(BaseModel):
    """The shop's settings."""

    banner: str
    webhook_url: str


def money(cents: int) -> Decimal:
    """Turn cents into an exact amount."""
    return Decimal(cents).scaleb(-2)


def _order(row: sqlite3.Row) -> Order:
    return Order(**row, price=money(row["cents"]))


class Store:
    """One connection, shared by the server's threads; each statement is its own transaction."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_SCHEMA)
        self._db.executemany("INSERT INTO customers VALUES (NULL, ?, ?, ?, ?, ?)", stock.customers())
        for owner, item, quantity, note, status in stock.ORDERS:
            self.add_order(owner, item, quantity, note, status)

    def close(self) -> None:
        """Close the database."""
        self._db.close()

    def _run(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def customers(self) -> list[Customer]:
        """Return all customers."""
        return [Customer(**row) for row in self._run("SELECT * FROM customers ORDER BY id")]

    def orders(self, *, owner: str | None = None, containing: str = "") -> list[Order]:
        """Return the orders, optionally those of one owner or those that contain a text."""
        rows = self._run(
            "SELECT * FROM orders WHERE owner = coalesce(?, owner) AND instr(lower(item || ' ' || note), lower(?))"
            " ORDER BY id",
            owner,
            containing,
        )
        return [_order(row) for row in rows]

    def order(self, order_id: int) -> Order | None:
        """Return the order with this id, or None."""
        # As text, because an id from a URL may be too large for SQLite's integers.
        return next(map(_order, self._run("SELECT * FROM orders WHERE id = ?", str(order_id))), None)

    def add_order(
        self, owner: str, item: str, quantity: int, note: str, status: str = "new", address: str = ""
    ) -> Order:
        """Store a new order and return it."""
        cents = stock.PRICES_IN_CENTS[item]
        return _order(self._run(_ADD_ORDER, owner, item, cents, quantity, note, status, address)[0])

    def save_order(self, order: Order) -> None:
        """Store an order's changed quantity, note and status."""
        sql = "UPDATE orders SET quantity = ?, note = ?, status = ? WHERE id = ?"
        self._run(sql, order.quantity, order.note, order.status, order.id)

    def delete_order(self, order_id: int) -> None:
        """Remove an order."""
        self._run("DELETE FROM orders WHERE id = ?", order_id)

    def share(self, order_id: int, login: str) -> None:
        """Let another customer follow an order."""
        self._run("INSERT INTO shares VALUES (?, ?, FALSE)", order_id, login)

    def end_share(self, order_id: int, login: str) -> None:
        """Stop sharing an order with a customer."""
        self._run("UPDATE shares SET ended = TRUE WHERE order_id = ? AND login = ?", order_id, login)

    def shared_orders(self, login: str, *, ended_too: bool = False) -> list[Order]:
        """Return the orders that are shared with a customer."""
        sql = (
            "SELECT orders.* FROM orders JOIN shares ON order_id = id WHERE login = ? AND (? OR NOT ended) ORDER BY id"
        )
        return [_order(row) for row in self._run(sql, login, ended_too)]

    def activity(self, *, owner: str | None = None) -> list[Activity]:
        """Return the latest things that happened to the orders, optionally to those of one owner, newest first."""
        rows = self._run(
            "SELECT activity.* FROM activity JOIN orders ON order_id = orders.id WHERE owner = coalesce(?, owner)"
            " ORDER BY activity.id DESC LIMIT 50",
            owner,
        )
        return [Activity(**row) for row in rows]

    def attachments(self, order_id: int) -> list[Attachment]:
        """Return an order's attachments."""
        return [Attachment(**row) for row in self._run("SELECT * FROM attachments WHERE order_id = ?", order_id)]

    def add_attachment(self, order_id: int, name: str, size: int, sha256: str) -> Attachment:
        """Store an attachment's name, size and digest."""
        rows = self._run("INSERT INTO attachments VALUES (NULL, ?, ?, ?, ?) RETURNING *", order_id, name, size, sha256)
        return Attachment(**rows[0])

    def outbox(self) -> list[str]:
        """Return the announced events, oldest first."""
        return [row["body"] for row in self._run("SELECT body FROM outbox ORDER BY id")]

    def add_to_outbox(self, body: str) -> None:
        """Store an announced event."""
        self._run("INSERT INTO outbox VALUES (NULL, ?)", body)

    def settings(self) -> Settings:
        """Return the settings."""
        return Settings(**self._run("SELECT * FROM settings")[0])

    def change_settings(self, changes: Mapping[str, str | None]) -> None:
        """Store the settings that are given, and keep the others."""
        sql = "UPDATE settings SET banner = coalesce(?, banner), webhook_url = coalesce(?, webhook_url)"
        self._run(sql, changes.get("banner"), changes.get("webhook_url"))
