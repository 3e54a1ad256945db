"""The names under which browsers save downloads."""

import re

_MAX_PART_BYTES = 60


def build_download_name(*source_parts: str, file_name: str) -> str:
    """Prefix `file_name` with what identifies its source: `shop-csv_best_1a2b_model.parquet`."""
    slugs = (re.sub(r"\W+", "-", part).strip("-") for part in source_parts)
    # File systems limit a name's length in bytes.
    short_slugs = (slug.encode()[:_MAX_PART_BYTES].decode(errors="ignore") for slug in slugs)
    return "_".join([*filter(None, short_slugs), file_name])
