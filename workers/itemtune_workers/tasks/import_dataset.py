"""Import an upload as a dataset."""

from pathlib import Path
from tempfile import TemporaryDirectory

from itemtune_trainer.data.corpus_summary import summarize_corpus
from itemtune_trainer.data.dataset_files import load_corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.files.listing import list_uploaded_files
from itemtune_trainer.importer.pipeline import import_dataset
from itemtune_workers.messages import ImportJob, ImportResult, RejectedUploadError
from itemtune_workers.storage.import_sources import LISTING_FILE_NAME, download_sources
from itemtune_workers.storage.keys import (
    EVENTS_DIRECTORY,
    SIDE_DIRECTORY,
    get_dataset_key,
    get_upload_key,
)


def import_upload(job: ImportJob) -> ImportResult:
    upload_directory = job.store.fetch_entry(get_upload_key(job.storage_id))
    listing_path = upload_directory / LISTING_FILE_NAME
    if not listing_path.exists():
        return _import_directory(job, upload_directory)
    with TemporaryDirectory(prefix="itemtune-") as download_directory:
        download_sources(job.store, listing_path, Path(download_directory))
        return _import_directory(job, Path(download_directory))


def _import_directory(job: ImportJob, input_directory: Path) -> ImportResult:
    def report_progress(fraction: float) -> None:
        job.store.write_progress(get_upload_key(job.storage_id), str(fraction))

    side_paths = filter(Path.is_file, (input_directory / SIDE_DIRECTORY).rglob("*"))
    event_paths = list_uploaded_files(input_directory / EVENTS_DIRECTORY)
    try:
        with job.store.create_entry(get_dataset_key(job.storage_id)) as output_directory:
            profile = import_dataset(
                event_paths,
                output_directory,
                job.options,
                side=next(side_paths, None),
                on_progress=report_progress,
            )
            return ImportResult(profile, summarize_corpus(load_corpus(output_directory)))
    except InputError as error:
        from itemtune_trainer.importer.source_preview import preview_source  # imports DuckDB

        raise RejectedUploadError(
            error.template, preview_source(event_paths, job.options)
        ) from None
