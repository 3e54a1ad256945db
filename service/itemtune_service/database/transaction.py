"""A transaction, as the repositories that work in it."""

from sqlalchemy.orm import Session

from itemtune_service.database.repositories.attempts import AttemptRepository
from itemtune_service.database.repositories.datasets import DatasetRepository
from itemtune_service.database.repositories.evaluations import EvaluationRepository
from itemtune_service.database.repositories.leases import LeaseRepository
from itemtune_service.database.repositories.model_evaluations import ModelEvaluationRepository
from itemtune_service.database.repositories.models import ModelRepository
from itemtune_service.database.repositories.studies import StudyRepository
from itemtune_service.database.repositories.trial_listing import TrialListing
from itemtune_service.database.repositories.trials import TrialRepository
from itemtune_service.database.repositories.users import UserRepository
from itemtune_service.database.tables import Base


class Transaction:
    """Changes to the attributes of a loaded row are written when the transaction commits."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.users = UserRepository(session)
        self.datasets = DatasetRepository(session)
        self.studies = StudyRepository(session)
        self.trials = TrialRepository(session)
        self.trial_listing = TrialListing(session)
        self.attempts = AttemptRepository(session)
        self.evaluations = EvaluationRepository(session)
        self.models = ModelRepository(session)
        self.model_evaluations = ModelEvaluationRepository(session)
        self.leases = LeaseRepository(session)

    def add_row(self, row: Base) -> None:
        """Insert `row` now, so that its defaults are set and other rows can refer to it."""
        self.session.add(row)
        self.session.flush()

    def delete_row(self, row: Base) -> None:
        self.session.delete(row)
        self.session.flush()
