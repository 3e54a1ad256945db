"""The control plane as one object, for the API to call."""

from importlib.metadata import version

from itemtune_service.database.connection import Database
from itemtune_service.database.errors import DatabaseError
from itemtune_service.resources.analyses import Analyses
from itemtune_service.resources.datasets import Datasets
from itemtune_service.resources.logins import Logins
from itemtune_service.resources.models.evaluations import ModelEvaluations
from itemtune_service.resources.models.model_cache import ModelCache
from itemtune_service.resources.models.model_files import ModelFiles
from itemtune_service.resources.models.names import ModelNames
from itemtune_service.resources.models.stored_models import Models
from itemtune_service.resources.studies import Studies
from itemtune_service.resources.study_lifecycle import StudyLifecycle
from itemtune_service.resources.trials import Trials
from itemtune_service.resources.users import Users
from itemtune_service.schemas.responses import Status
from itemtune_service.settings import Settings
from itemtune_trainer.atomic_files import create_directories

VERSION = version("itemtune")


class Service:
    """Opens the home directory and the database, creating or migrating them as needed."""

    def __init__(self, settings: Settings) -> None:
        create_directories(settings.home, mode=0o700)
        self.settings = settings
        self.database = Database(settings.resolved_database_url)
        self.database.migrate_schema()
        store = settings.open_store()
        self.users = Users(self.database)
        self.users.create_first_administrator(settings.admin_token_file)
        self.logins = Logins(self.database)
        self.datasets = Datasets(self.database, store, settings.import_prefixes)
        self.studies = Studies(self.database)
        self.study_lifecycle = StudyLifecycle(self.database, store)
        self.trials = Trials(self.database)
        self.analyses = Analyses(self.database)
        model_cache = ModelCache(store, settings.model_cache_bytes)
        self.models = Models(self.database, store, model_cache)
        self.model_files = ModelFiles(self.database, store, model_cache)
        self.model_names = ModelNames(self.database)
        self.model_evaluations = ModelEvaluations(self.database, store)

    def close(self) -> None:
        self.database.close()

    def get_status(self) -> Status:
        try:
            with self.database.begin_read() as db:
                lease = db.leases.find_active()
        except DatabaseError:
            lease = None
        if lease is None:
            return Status(version=VERSION, ready=False, cores=0, dashboard_url=None)
        return Status(
            version=VERSION, ready=True, cores=lease.cores or 0, dashboard_url=lease.dashboard_url
        )
