"""Reads files with a session on each line. They need no sorting, so DuckDB is not used."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from itemtune_trainer.data.arrays import to_arrow, to_numpy
from itemtune_trainer.data.corpus import Shard
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.detection.columns import SourceColumn
from itemtune_trainer.importer.detection.line_prefixes import count_prefix_fields
from itemtune_trainer.importer.detection.list_detection import find_text_list
from itemtune_trainer.importer.detection.text_sample import TextRow, TextSample, split_quoted_line
from itemtune_trainer.importer.files.staging import StagedFile
from itemtune_trainer.importer.options import ImportOptions, split_comma_list
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.sharding.shards import ProgressCallback, build_shard, remap_offsets
from itemtune_trainer.option_references import reference_option

BYTES_PER_SHARD = 16 << 20
MAX_LINE_BYTES = 32 << 20
_SPMF_MARKERS = ["-1", "-2"]  # the ends of an itemset and of a sequence
_UNQUOTED_SEPARATOR = "\0"  # staged text never contains it


class SessionLineReader:
    """A `ShardReader` for files with a session on each line.

    Args:
        files: The staged text files, in their order.
        separator: The separator between ids. A space matches any whitespace.
        options: The import options.
        metadata: Receives the dropped ids and any notes.
    """

    def __init__(
        self,
        files: Sequence[StagedFile],
        separator: str,
        options: ImportOptions,
        metadata: ImportMetadata,
    ) -> None:
        self._files = files
        self._separator = separator
        self._has_quotes = not options.ignore_quotes
        self._missing_markers = split_comma_list(options.missing)
        self._metadata = metadata
        lines = [line for line in TextSample.from_file(files[0], options).lines if line.strip()]
        # A table with one column quotes each line that contains its separator.
        self._has_quoted_lines = self._has_quotes and all(
            len(split_quoted_line(line.strip(), separator) or []) == 1 for line in lines
        )
        rows = [fields for line in lines if (fields := self._split_line(line))]
        self._prefix_field_count = options.prefix_fields or 0
        if options.prefix_fields is None:
            self._prefix_field_count = count_prefix_fields(rows, metadata)
        if not options.separator:
            _reject_joined_ids(files[0].name, rows)
        if options.missing is None and rows and all(row[-2:] == _SPMF_MARKERS for row in rows):
            self._missing_markers = _SPMF_MARKERS
            metadata.add_note("As in SPMF's format, -1 and -2 are read as separators.")
        self._item_ids = pa.nulls(0, pa.string())

    @property
    def items(self) -> pa.Table:
        """The items of the shards that have been read."""
        return pa.Table.from_arrays([self._item_ids], ["id"])

    def iter_shards(self, on_progress: ProgressCallback) -> Iterator[Shard]:
        """Yield the sessions in file order, and call `on_progress` after each shard."""
        total_bytes = sum(file.size_bytes for file in self._files)
        processed_bytes = 0
        for block in self._iter_line_blocks():
            yield self._parse_block(block)
            processed_bytes += len(block)
            on_progress(min(processed_bytes / total_bytes, 1))

    def _iter_line_blocks(self) -> Iterator[bytearray]:
        """Yield blocks of whole lines.

        Small files share a block, because each shard costs a pass over all item ids.
        """
        block = bytearray()
        for file in self._files:
            with file.path.open("rb") as stream:
                while chunk := stream.read(BYTES_PER_SHARD - len(block)):
                    line_remainder = stream.readline(MAX_LINE_BYTES)
                    if len(line_remainder) == MAX_LINE_BYTES:
                        raise InputError(
                            f"{file.name} has a line over the limit of {MAX_LINE_BYTES >> 20} MiB. "
                            "Put each session on a separate line."
                        )
                    block += chunk + line_remainder + b"\n"
                    if len(block) >= BYTES_PER_SHARD:
                        yield block
                        block = bytearray()
        if block:
            yield block

    def _split_line(self, line: str) -> TextRow:
        """Return the non-blank fields of `line`, without CSV's quotation marks."""
        fields = None
        if self._has_quotes and '"' in line:
            text = line.replace("\t", " ") if self._separator == " " else line
            fields = split_quoted_line(text.strip(), self._separator)
            if fields and len(fields) == 1 and self._has_quoted_lines:
                line = fields[0]
                fields = split_quoted_line(line, self._separator)
        if fields is None:
            fields = line.split(None if self._separator == " " else self._separator)
        return [field.strip() for field in fields if field.strip()]

    def _split_block(self, block: bytearray) -> pa.ListArray:
        """Return the fields of each line. Only a block with quotation marks is split in Python."""
        separator = self._separator
        if self._has_quotes and b'"' in block:
            separator = _UNQUOTED_SEPARATOR
            rows = map(self._split_line, block.decode().split("\n"))
            block = bytearray("\n".join(map(separator.join, rows)).encode())
        offsets = pa.py_buffer(np.array([0, len(block)], np.int32))
        text = pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block))
        lines = pc.split_pattern(text, "\n").values
        if separator == " ":
            return pc.utf8_split_whitespace(lines)
        fields = pc.split_pattern(lines, separator)
        return pa.ListArray.from_arrays(fields.offsets, pc.utf8_trim_whitespace(fields.values))

    def _parse_block(self, block: bytearray) -> Shard:
        sessions = self._split_block(block)
        tokens, offsets = sessions.values, to_numpy(sessions.offsets)
        is_item = to_numpy(pc.binary_length(tokens)) > 0
        if self._prefix_field_count:
            line_starts = np.repeat(remap_offsets(offsets[:-1], is_item), np.diff(offsets))
            is_item &= np.cumsum(is_item) - line_starts > self._prefix_field_count
        if self._missing_markers:
            is_marker = pc.is_in(tokens, pa.array(self._missing_markers))
            is_missing = is_item & to_numpy(is_marker.cast(pa.uint8())).view(bool)
            self._metadata.record_dropped_rows("no item id", int(np.count_nonzero(is_missing)))
            is_item &= ~is_missing
        session_ends = remap_offsets(offsets, is_item)
        event_ids = tokens.take(to_arrow(np.flatnonzero(is_item)))

        # The known ids are encoded first, so that they keep their codes.
        known_id_count = len(self._item_ids)
        encoded_ids = pa.concat_arrays([self._item_ids, event_ids]).dictionary_encode()
        self._item_ids = encoded_ids.dictionary
        item_codes = to_numpy(encoded_ids.indices)[known_id_count:].view(np.uint32)
        return build_shard(item_codes, session_ends)


def _reject_joined_ids(file_name: str, rows: Sequence[TextRow]) -> None:
    """Raise `InputError` if the lines end with lists that have another separator."""
    last_fields = SourceColumn("id", sql="", sample=[row[-1] for row in rows])
    if max(map(len, rows), default=0) <= 2 and (example := find_text_list(last_fields)):
        raise InputError(
            f"In {file_name}, {example[:60]!r} looks like a list of ids. Pass the character "
            f"between the ids as {reference_option('separator')}; a space also matches tabs."
        )
