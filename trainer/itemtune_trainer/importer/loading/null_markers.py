"""Drops the rows whose session or item id is a marker such as `NULL`."""

from itemtune_trainer.importer.detection.value_patterns import NULL_WORDS
from itemtune_trainer.importer.duckdb_connection import DuckDBConnection, quote_list
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.readers.missing_values import NULL_MARKERS_SQL

# The markers that can also be ids: a region is called NA, and a song None.
_POSSIBLE_IDS = {"session": ("NA",), "item": NULL_WORDS}
# Among ids that all have this form, no marker is an id.
_GENERATED_ID_PATTERNS = {"session": r".*\d.*|.{8,}", "item": r"-?(0|[1-9]\d*)"}


def drop_null_markers(connection: DuckDBConnection, role: str, metadata: ImportMetadata) -> None:
    """Set the `drop_reason` of the rows of `loaded_rows` that have a marker in place of an id.

    A marker would merge all anonymous events into one session, or become the most frequent item.

    Args:
        connection: The database that contains `loaded_rows`.
        role: `session` or `item`, whose ids were loaded as strings.
        metadata: Receives a note for each marker.
    """
    valid_rows = "FROM loaded_rows WHERE drop_reason IS NULL"
    rows = connection.fetch_rows(
        f"SELECT DISTINCT {role} {valid_rows} AND {role} IN {NULL_MARKERS_SQL} ORDER BY {role}"
    )
    markers = [marker for (marker,) in rows]
    kept_markers = [marker for marker in markers if marker in _POSSIBLE_IDS[role]]
    if kept_markers:
        other_ids = f"{valid_rows} AND {role} NOT IN {NULL_MARKERS_SQL}"
        is_text = f"NOT regexp_full_match({role}, '{_GENERATED_ID_PATTERNS[role]}')"
        if connection.has_rows(other_ids) and not connection.has_rows(f"{other_ids} AND {is_text}"):
            kept_markers = []

    for marker in markers:
        if marker in kept_markers:
            metadata.add_note(
                f"'{marker}' is read as an id of the {role} column. If it marks a missing id, set "
                f"the option `missing` to {marker}."
            )
        else:
            metadata.add_note(
                f"'{marker}' is read as no {role} id. To keep it, set the option `missing` to ','."
            )
    if dropped_markers := [marker for marker in markers if marker not in kept_markers]:
        connection.execute_sql(f"""
            UPDATE loaded_rows SET drop_reason = 'no {role} id'
            WHERE drop_reason IS NULL AND {role} IN {quote_list(dropped_markers)}
        """)
