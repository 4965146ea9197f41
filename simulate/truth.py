"""Compare fitted topics with the planted ones."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment


def compute_recovery_cosines(planted: pl.DataFrame, fitted: pl.DataFrame) -> np.ndarray:
    """Return each planted topic's cosine with its one-to-one match in `fitted`, or 0 if none.

    Both frames have one period's [topic, link_id, p_link_given_topic].
    """
    weight = pl.col("p_link_given_topic").cast(pl.Float64)
    unit = weight / (weight**2).sum().sqrt().over("topic")
    planted_vectors, fitted_vectors = (
        frame.select("link_id", topic=pl.col("topic").rank("dense") - 1, unit=unit)
        for frame in (planted, fitted)
    )
    shared_links = planted_vectors.join(fitted_vectors, on="link_id")
    size = max(planted_vectors["topic"].n_unique(), fitted_vectors["topic"].n_unique())
    cosines = np.zeros((size, size))
    pairs = (shared_links["topic"].to_numpy(), shared_links["topic_right"].to_numpy())
    np.add.at(cosines, pairs, (shared_links["unit"] * shared_links["unit_right"]).to_numpy())
    return cosines[linear_sum_assignment(cosines, maximize=True)][
        : planted_vectors["topic"].n_unique()
    ]
