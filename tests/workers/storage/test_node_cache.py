from itemtune_workers.storage.node_cache import NodeCache


def write_content(directory):
    (directory / "file").write_bytes(bytes(100))


def test_an_entry_that_is_removed_during_the_scan_does_not_prevent_eviction(tmp_path):
    cache = NodeCache(tmp_path, max_bytes=150)
    old_entry = cache.get_entry("old", 100, write_content)
    # A dangling link is listed but cannot be read, like a file that is removed after the listing.
    (tmp_path / "removed").mkdir()
    (tmp_path / "removed" / "lock").symlink_to(tmp_path / "missing")

    new_entry = cache.get_entry("new", 100, write_content)

    assert (old_entry.exists(), new_entry.exists()) == (False, True)
