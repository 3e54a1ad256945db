"""Top-K selection: the items that score above a query's threshold enter its heap."""

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.kernels.block_scan import ItemBlock, QueryState
from itemtune_trainer.ranking.kernels.heaps import Heaps, push_if_better
from itemtune_trainer.ranking.kernels.matmul import QUERY_GROUP_SIZE, multiply_group
from itemtune_trainer.simd.compiler import jit_kernel
from itemtune_trainer.simd.memory import load_vector
from itemtune_trainer.simd.target import LANES
from itemtune_trainer.simd.vector import to_bitmask


@jit_kernel
def update_top_k(
    queries: QueryState, active_queries: NDArray[np.intp], block: ItemBlock, heaps: Heaps
) -> None:
    """Push the items of `block`, which has one weight, onto the heaps of `active_queries`."""
    biases, thresholds = block.biases[0], queries.thresholds[0]
    for start in range(0, len(active_queries), QUERY_GROUP_SIZE):
        group = active_queries[start : start + QUERY_GROUP_SIZE]
        multiply_group(queries.vectors, group, block.panel, block.products)
        for group_index, query in enumerate(group):
            products = block.products[group_index]
            for first_column in range(0, len(block.rows), LANES):
                scores = load_vector(products, first_column) + load_vector(biases, first_column)
                if to_bitmask(scores > thresholds[query]):
                    for column in range(first_column, first_column + LANES):
                        row, score = block.rows[column], products[column] + biases[column]
                        if score > thresholds[query]:
                            push_if_better(heaps, query, row, score)
                            thresholds[query] = heaps.scores[query, 0]
