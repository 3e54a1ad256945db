"""The values of the protocol's fields, which every layer shares."""

from typing import Literal

SplitName = Literal["last_item", "time", "sessions", "last_sessions"]
QueryKind = Literal["item", "session"]
Exclusion = Literal["query", "session", "none"]
TieRule = Literal["file_order", "unordered"]
