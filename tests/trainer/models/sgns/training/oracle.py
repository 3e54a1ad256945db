"""A slow reference implementation of SGNS and Meta-Prod2vec."""

from collections import Counter

import numpy as np


def apply_update(inputs, outputs, input_row, rows, labels, rates):
    """Apply one SGD step for an input row against a centre and its negatives."""
    vector = inputs[input_row].copy()
    dots = outputs[rows] @ vector
    gradients = np.where(abs(dots) < 6, rates * (labels - 1 / (1 + np.exp(-dots))), 0)
    inputs[input_row] += gradients @ outputs[rows]
    np.add.at(outputs, rows, np.outer(gradients, vector))


def iter_window_pairs(session, draw_radius, context):
    """Yield the positions (neighbour, centre) of a session's pairs. The neighbour is the input."""
    for centre in range(len(session)):
        radius = draw_radius()
        last = centre if context == "next" else min(len(session) - 1, centre + radius)
        for neighbour in range(max(0, centre - radius), last + 1):
            if neighbour != centre:
                yield neighbour, centre


def list_loss_terms(session, draw_radius, parameters, sides):
    """Return each (input, output, weight) of a session. A side value is a 1-tuple."""
    get_side = {item: (value,) for item, value in sides.items()}.get
    is_original = parameters.model == "meta_original"
    loss_terms = []
    for neighbour, centre in iter_window_pairs(session, draw_radius, parameters.context):
        input_token, output_token = session[neighbour], session[centre]
        loss_terms.append((input_token, output_token, 1))
        if is_original:
            side_pairs = (
                (get_side(input_token), output_token),
                (input_token, get_side(output_token)),
                (get_side(input_token), get_side(output_token)),
            )
            loss_terms += [(*pair, parameters.side_weight) for pair in side_pairs]
    if is_original:
        loss_terms += [(get_side(item), item, parameters.side_weight) for item in session]
    return [term for term in loss_terms if None not in term]


def interleave_sides(sessions, sides):
    return [
        [token for item in session for token in [item, (sides.get(item),)] if token != (None,)]
        for session in sessions
    ]


def train_reference(sessions, parameters, seed, sides):
    """Return each token's input and output vector. Negatives are drawn for every pair."""
    rng = np.random.default_rng(seed)
    if parameters.model == "meta_interleaved":
        sessions = interleave_sides(sessions, sides)
    counts = Counter(token for session in sessions for token in session)
    event_count = counts.total()
    if parameters.model == "meta_original":
        counts.update((sides[item],) for session in sessions for item in session if item in sides)
    rows_by_token = {token: row for row, token in enumerate(counts)}
    weights = np.array(list(counts.values()), float) ** parameters.ns_exponent
    is_side = np.array([isinstance(token, tuple) for token in counts])
    is_side &= parameters.model == "meta_original"
    cumulative_weights = {
        for_sides: np.cumsum(np.where(is_side == for_sides, weights, 0))
        for for_sides in (False, True)
    }
    labels = np.array([1] + [0] * parameters.negatives)
    inputs = rng.uniform(-1, 1, (len(counts), parameters.dim)) / parameters.dim
    outputs = np.zeros_like(inputs)

    def is_kept(token):
        ratio = parameters.subsample / (counts[token] / event_count)
        return not parameters.subsample or rng.random() < ratio**0.5 + ratio

    def draw_radius():
        return event_count if parameters.window == "all" else rng.integers(parameters.window) + 1

    epoch_sessions = sessions * parameters.epochs
    for session, rate in zip(
        epoch_sessions,
        np.linspace(parameters.learning_rate, 1e-4, len(epoch_sessions)),
        strict=True,
    ):
        for input_token, output_token, weight in list_loss_terms(
            list(filter(is_kept, session)), draw_radius, parameters, sides
        ):
            centre = rows_by_token[output_token]
            totals = cumulative_weights[is_side[centre]]
            negatives = np.searchsorted(totals, rng.random(parameters.negatives) * totals[-1])
            rows = np.append(centre, negatives)
            rates = np.where((labels == 1) | (rows != centre), rate * weight, 0)
            apply_update(inputs, outputs, rows_by_token[input_token], rows, labels, rates)
    return {token: (inputs[row], outputs[row]) for token, row in rows_by_token.items()}
