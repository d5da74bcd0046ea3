"""Generated points: clusters that each lie near a plane of few dimensions, as embeddings do."""

import numpy as np
from numpy.typing import NDArray

CLUSTERS, DIMENSIONS = 100, 12
RECALL, CENTERS = 0.95, 5000


def clustered(count: int, width: int) -> NDArray[np.float64]:
    """Every count has points of its own, from the same clusters."""
    layout, random = np.random.default_rng(0), np.random.default_rng(count)
    centres, planes = (
        layout.normal(size=(CLUSTERS, width)),
        layout.normal(size=(CLUSTERS, DIMENSIONS, width)),
    )
    members = random.integers(CLUSTERS, size=count)
    points = 0.2 * random.normal(size=(count, width))
    for cluster in range(CLUSTERS):
        (rows,) = np.nonzero(members == cluster)
        within = random.normal(size=(len(rows), DIMENSIONS)) @ planes[cluster]
        points[rows] += centres[cluster] + within / (2 * np.sqrt(DIMENSIONS))
    return points


def generated_labels(points: NDArray[np.float64]) -> NDArray[np.float64]:
    waves = np.random.default_rng(1).normal(size=(points.shape[1], 8)) / np.sqrt(points.shape[1])
    noise = 0.05 * np.random.default_rng(len(points)).normal(size=len(points))
    return np.asarray(np.sin(points @ waves).sum(axis=1) + noise)
