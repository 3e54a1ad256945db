"""The specification of a model to train for export."""

from typing import Any

from pydantic import Field

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.family import ModelFamily
from itemtune_trainer.models.manifest import DEFAULT_FAMILY, Manifest, ModelProtocol
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_trainer.models.registry import get_baselines, get_family


class ModelRecipe(ModelProtocol):
    """A family's parameters or a baseline, and the training data. It is stored by field name."""

    family: str = DEFAULT_FAMILY
    params: dict[str, Value] = Field({})
    baseline: str | None = None
    """The name of a baseline, which replaces `family` and the parameters that `params` lacks."""
    seed: int | None = None
    dataset: str | None = None
    dataset_name: str | None = None

    def resolve_family(self) -> tuple[ModelFamily[Any], Parameters]:
        """Return the family and the validated parameters."""
        if self.baseline is None:
            family = get_family(self.family)
            return family, family.parameters_type.from_dict(self.params)
        if self.baseline not in get_baselines():
            raise InputError(f"no installed model family has the baseline {self.baseline!r:.60}")
        family, baseline = get_baselines()[self.baseline]
        return family, baseline.parameters.with_values(self.params)

    def build_manifest(self, import_options: dict[str, Any]) -> Manifest:
        """Return the manifest of a model that this process trains."""
        family, parameters = self.resolve_family()
        return Manifest(
            **self.model_dump(exclude={"family"}),
            family=family.name,
            kernel_version=family.version,
            import_options=import_options,
            has_vectors=family.has_vectors(parameters),
            notes=family.list_manifest_notes(parameters),
            gensim=family.get_gensim_call(parameters, self.seed or 0),
        )
