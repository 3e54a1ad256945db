"""The conventional column names of each role, as patterns over normalized names."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_ID_SUFFIX = "(id|ids|no|nr|num|number|code|key|uuid|guid|uri|hash|idhash)"
_MAX_NAME_WORDS = 4  # a longer cell is a title, not a column name


class NameRule(NamedTuple):
    """A group of column names that have the same rank."""

    category: str
    """What such a column identifies, such as `user` for the role `session`."""
    pattern: str
    is_qualified: bool = False
    """Whether the pattern describes the last words of a name, as in `click_article_id`."""


def _build_id_rules(category: str, stems: str) -> list[NameRule]:
    """Return rules that rank `item_id` above `item`, which often contains a display name."""
    return [NameRule(category, f"({stems}){_ID_SUFFIX}|id({stems})"), NameRule(category, stems)]


_ITEM_STEMS = "item|product|sku|track|song|movie|article|video|book|content|listing"
# `parent_item_id` is not the event's item, and `seller_user_id` is not its user.
_OTHER_ENTITY_QUALIFIER = re.compile(
    "parent|prev(ious)?|next|first|last|refer+(er|al)?|related|similar|recommended|source|order"
    "|line|cart|seller|owner|author|creator|host"
)

NAME_RULES = {
    "session": [
        *_build_id_rules("session", "(user|ga|web)?session|sess|visit|playlist"),
        *_build_id_rules(
            "user", "user|customer|cust|visitor|client|member|listener|reviewer|shopper"
        ),
        NameRule(
            "user", "uid|userpseudoid|fullvisitorid|anon(ymous)?id|cookieid|accountid|username"
        ),
        *_build_id_rules("order", "order|invoice|basket|cart|transaction|receipt"),
        NameRule("session", "(session|visit)(id|uuid|key)", is_qualified=True),
        NameRule("user", "(user|customer|visitor)(id|uuid|key)", is_qualified=True),
    ],
    "item": [
        *_build_id_rules("item", _ITEM_STEMS),
        NameRule("item", "stockcode|aid|iid|asin|isbn|productsku(hash)?|itemsku"),
        NameRule("item name", "((line)?item|product|track|song|movie)(name|title)"),
        NameRule("item", f"({_ITEM_STEMS})(id|uuid|uri|code)|sku", is_qualified=True),
        NameRule("page", "page(id|path|url)?|url"),
    ],
    "time": [
        NameRule("time", "(event|unix|epoch)?(timestamp|datetime|ts)(utc|m?s|millis|micros)?"),
        NameRule("time", "(event|unix|epoch)?time(utc|m?s|frame)?|epoch"),
        NameRule("date", "(event)?(date|day)|dt"),
        NameRule("position", "step|seq|sequence|position|event(index|order|number)"),
    ],
    "label": [
        NameRule("label", "(item|product|track|song|movie)(name|title)"),
        NameRule("label", "description|title"),
    ],
    "event": [NameRule("event type", "(event|action|behaviou?r|interaction)(type|name)?|type")],
}
"""The rules of each role. A rule's index is its rank, and rank 0 has the highest priority."""

_LIST_STEMS = f"({_ITEM_STEMS}|aid|click|view|event)(id)?"
HISTORY_NAME = re.compile(
    f"{_LIST_STEMS}(list|seq|sequence|history)|hist(ory)?({_LIST_STEMS}s?)?"
    f"|prev(ious)?{_LIST_STEMS}s"
)
"""The name of a list of a user's earlier items."""
ITEM_LIST_NAME = re.compile(
    f"(line|order|cart)?{_LIST_STEMS}s|{HISTORY_NAME.pattern}|sequence|session|basket"
)
"""The name of a list of items."""
ATTRIBUTE_LIST_NAME = re.compile(
    "keywords|tags|topics|entities|concepts|categories|genres|attributes|profile"
    "|(related|similar|recommend).*"
)
"""The name of a list that describes an item."""
ITEM_POSITION_NAME = re.compile("(item|track|song)(no|nr|num|number)|page")
"""The name of either an item id or a position in an order or album, depending on the values."""
POSITION_LIKE_NAME = re.compile(
    ".*(position|step|seq|sequence|order|ordinal)(no|nr|num|number|in.+)?"
    "|pos|(line|hit|click|event|play|view)(no|nr|num|number|index|idx|rank|pos)|line"
)
"""An unconventional name of an event's position in its session, such as `add_to_cart_order`."""
MEASURE_NAME = re.compile(
    ".*(duration|played|seconds|rating|score|weight|price|amount|quantity|qty|count|total)(m?s)?"
)
"""The name of a column that measures an event, and therefore identifies nothing."""
CONTEXT_NAME = re.compile(
    ".*(artist|album|genre|category|brand|platform|device|agent|country|reason|type|event|ipaddr).*"
)
"""The name of a column that describes an item or an event, and therefore is no user."""
NUMERIC_TIME_NAME = re.compile(r"(.*[_ .])?(week(_?(no|num|number))?|month|ts|timestamp|at)")
"""The lower-case name, with its punctuation, of a number that could be a time or a part of it."""
CALENDAR_PARTS = ("year", "month", "day", "hour", "minute", "second")
CALENDAR_PART_NAME = re.compile(
    "(event|order|purchase|view|click|visit|transaction|invoice|log)?"
    "(?:(?P<year>year|yr|yyyy)|(?P<month>month|mon)|(?P<day>day(ofmonth)?)"
    "|(?P<hour>hour(ofday)?|hr)|(?P<minute>minute|min)|(?P<second>second|sec))"
)
"""The name of a part of a date or a time. The matching group is one of `CALENDAR_PARTS`."""
TIME_LIKE_NAME = re.compile(".*(time|date|stamp).*|.*(at|ts|ed|on|dt|dttm|tm|day|utc)|when")
"""An unconventional name of an event's time, such as `viewed_at` or `InvoiceDate`."""
NON_EVENT_TIME_NAME = re.compile(
    ".*(birth|release|publish|signup|regist|join|updated|modif|expir|ship|deliver).*"
)
"""The name of a time that belongs to the user or the item, not to the event."""


def normalize_name(name: str) -> str:
    """Return `name` without case, punctuation or a type or unit suffix.

    `Session ID`, `sessionId` and RecBole's `session_id:token` all become `sessionid`.
    """
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r":(token|float)(_seq)?\s*$|\(.*\)\s*$", "", name)
    return "".join(filter(str.isalnum, name.casefold()))


@lru_cache(maxsize=1024)  # each stage of the detection ranks the same first rows
def get_name_rank(role: str, name: str) -> int | None:
    """Return the index of the first rule of `role` that matches `name`, or None if none does."""
    normalized_name = normalize_name(name)
    for rank, rule in enumerate(NAME_RULES[role]):
        names = _strip_qualifiers(name) if rule.is_qualified else [normalized_name]
        if any(re.fullmatch(rule.pattern, name) for name in names):
            return rank
    return None


def _strip_qualifiers(name: str) -> list[str]:
    """Return the last word and the last two words of `name`, normalized, if others precede them."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.partition(":")[0])
    words = [word.lower() for word in words]
    if len(words) > _MAX_NAME_WORDS or any(map(_OTHER_ENTITY_QUALIFIER.fullmatch, words)):
        return []
    return ["".join(words[-count:]) for count in (1, 2) if count < len(words)]
