"""The SQL that recognizes a missing value in a cell."""

from itemtune_trainer.importer.detection.value_patterns import NULL_MARKERS
from itemtune_trainer.importer.duckdb_connection import quote_list
from itemtune_trainer.importer.options import ImportOptions, split_comma_list

NULL_MARKERS_SQL = quote_list(NULL_MARKERS)


def nullify_missing_values(sql: str, options: ImportOptions) -> str:
    """Return an expression that is NULL if `sql` is blank or in `options.missing`, else `sql`."""
    # The comparison is much cheaper than `trim`, and is false for nearly every value.
    is_missing = f"({sql} < '!' AND trim({sql}) = '')"
    if missing_markers := split_comma_list(options.missing):
        is_missing += f" OR {sql} IN {quote_list(missing_markers)}"
    return f"CASE WHEN {is_missing} THEN NULL ELSE {sql} END"
