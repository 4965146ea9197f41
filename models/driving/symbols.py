"""Encode each second of driving as a three-letter word, with the bins of McLaurin et al."""

import numpy as np
import polars as pl

from fleettopics.models.driving.drives import Drives
from fleettopics.models.driving.kinematics import GRAVITY_MS2, get_float_array

MAX_INTERVAL_S = 2.0
MS_PER_MPH = 0.44704
LETTERS = "abcdefghi-"
UNKNOWN_BIN = LETTERS.index("-")
STEADY_BIN = LETTERS.index("e")
# Bin counts of longitudinal acceleration, lateral acceleration (including unknown), and speed.
BIN_COUNTS = (9, 10, 9)
VOCABULARY_SIZE = int(np.prod(BIN_COUNTS))
ACCELERATION_BIN_EDGES = np.array([-0.6, -0.4, -0.3, -0.05, 0.05, 0.3, 0.4, 0.6]) * GRAVITY_MS2
# GPS speed is rarely exactly zero at rest, so the first bin, "stopped", ends at 1 mph.
SPEED_BIN_EDGES = np.array([1, 10, 20, 30, 40, 50, 60, 70]) * MS_PER_MPH


def encode_words(drives: Drives, *, lateral: bool) -> pl.DataFrame:
    """Return the valid samples, each with its `word` index and its duration `n` in seconds."""
    required_columns = ["speed_ms", "acceleration_ms2", *(["lateral_ms2"] if lateral else [])]
    samples = (
        drives.select_dense_drives(MAX_INTERVAL_S)
        .samples.select("drive", "seconds", "step_s", "speed_ms", "acceleration_ms2", "lateral_ms2")
        .filter(
            pl.col("step_s") < MAX_INTERVAL_S + 0.5,
            *(pl.col(n).is_not_null() for n in required_columns),
        )
    )
    letters = (
        np.digitize(get_float_array(samples, "acceleration_ms2"), ACCELERATION_BIN_EDGES),
        np.digitize(get_float_array(samples, "lateral_ms2"), ACCELERATION_BIN_EDGES)
        if lateral
        else UNKNOWN_BIN,
        # The tolerance keeps a speed of exactly 20 mph in the upper bin despite rounding.
        np.digitize(get_float_array(samples, "speed_ms"), SPEED_BIN_EDGES - 1e-4),
    )
    return samples.with_columns(
        word=np.ravel_multi_index(letters, BIN_COUNTS),
        n=pl.col("step_s").round().clip(1).cast(pl.Int32),
    )


def format_word(word: int) -> str:
    """Format a word index in the paper's notation, such as e_f_d."""
    return "_".join(LETTERS[letter] for letter in np.unravel_index(word, BIN_COUNTS))


def describe_distribution(probabilities: np.ndarray) -> str:
    """Return a readable label for a probability distribution over words."""
    joint = probabilities.reshape(BIN_COUNTS)
    speed_bin = int(joint.sum(axis=(0, 1)).argmax())
    if speed_bin == 0:
        return "stopped"
    speed_label = (
        "over 70 mph" if speed_bin == 8 else f"{10 * (speed_bin - 1)}-{10 * speed_bin} mph"
    )
    accelerating_share = 1 - joint[STEADY_BIN].sum()
    turning_share = 1 - joint[:, [STEADY_BIN, UNKNOWN_BIN]].sum()
    manoeuvres = [
        name
        for name, share in (("changing speed", accelerating_share), ("turning", turning_share))
        if share > 1 / 3
    ]
    return f"{speed_label}, {' and '.join(manoeuvres) or 'steady'}"
