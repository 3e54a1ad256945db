"""Write the validation and test pairs that the paper's authors used on their E-commerce data.

python authors_pairs.py SESSIONS OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np

sessions = [line.split() for line in Path(sys.argv[1]).read_text().splitlines()]
sampled_indices = np.random.RandomState(4).choice(len(sessions), 2000, replace=False)
for name, indices in {"test": sampled_indices[:1000], "validation": sampled_indices[1000:]}.items():
    pairs = (" ".join(sessions[index][-2:]) + "\n" for index in indices)
    Path(sys.argv[2], f"{name}.txt").write_text("".join(pairs))
