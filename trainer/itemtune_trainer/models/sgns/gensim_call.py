"""An SGNS model's parameters in gensim's terms, as far as gensim has them."""

from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.sgns.parameters import SgnsParameters

GENSIM_MAX_SESSION_LENGTH = 10_000
SCORE_FORMULAS = {
    "cosine": "cos(u[q], u[i])",
    "euclidean": "-|u[q] - u[i]|² / 2",
    "input_output": "u[q]·v[i]",
    "symmetric": "(u[q]·v[i] + v[q]·u[i]) / 2",
    "sum_cosine": "cos(u[q] + v[q], u[i] + v[i])",
}


def build_gensim_call(parameters: SgnsParameters, seed: int) -> GensimCall:
    if unsupported_features := _list_unsupported_features(parameters):
        return GensimCall(call=None, differences=unsupported_features)

    window_arguments: dict[str, object] = {"window": parameters.window}
    if parameters.window == "all":
        window_arguments = {"window": GENSIM_MAX_SESSION_LENGTH, "shrink_windows": False}
    arguments = {
        "sg": 1,
        "vector_size": parameters.dim,
        **window_arguments,
        "epochs": parameters.epochs,
        "sample": parameters.subsample,
        "ns_exponent": parameters.ns_exponent,
        "negative": parameters.negatives,
        "alpha": parameters.learning_rate,
        "min_count": parameters.min_count,
        "seed": seed,
    }
    argument_text = ", ".join(f"{name}={value}" for name, value in arguments.items())
    return GensimCall(
        call=f"gensim.models.Word2Vec(sessions, {argument_text})",
        differences=_list_differences(parameters),
    )


def _list_unsupported_features(parameters: SgnsParameters) -> list[str]:
    features = []
    if parameters.context != "both":
        features.append("gensim cannot train on the following items only.")
    if parameters.has_side_rows:
        features.append("gensim has no Meta-Prod2vec.")
    if parameters.initial_length:
        features.append("gensim has no setting for the initial length of its vectors.")
    return features


def _list_differences(parameters: SgnsParameters) -> list[str]:
    differences = []
    if parameters.scoring != "cosine" or parameters.popularity_weight:
        formula = SCORE_FORMULAS[parameters.scoring]
        if parameters.popularity_weight:
            formula += f" {parameters.popularity_weight:+g} × log(count[i])"
        differences.append(
            "gensim's most_similar cannot rank as this model does. For a query q, rank items i by "
            f"{formula}, where u is wv.vectors and v is syn1neg."
        )
    if parameters.negatives_per != "pair":
        differences.append(
            "gensim draws negatives for each pair and shares none; its score may differ slightly."
        )
    return differences
