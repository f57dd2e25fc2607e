"""Columns by name and type, for the tables and their migrations. Released migrations rely on each one."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, false


def key(**types: Any) -> list[Column[Any]]:
    """Parts of the primary key, in this order."""
    return [Column(name, kind, primary_key=True, autoincrement=False) for name, kind in types.items()]


def required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def flag(name: str) -> Column[bool]:
    """False unless it is set."""
    return Column(name, Boolean, nullable=False, server_default=false())


def vehicle_id(primary_key: bool = True) -> Column[int]:
    return Column("vehicle_id", Integer, ForeignKey("vehicles.id"), nullable=False, primary_key=primary_key)


def add_columns(table: str, *columns: Column[Any]) -> None:
    """For a migration."""
    for column in columns:
        op.add_column(table, column)
