"""A baseline implementation with pandas, scikit-learn and tomotopy.

Usage: python bench/styles/plain.py states|patterns FILE.csv [one-fit]

It selects among four topic counts by perplexity, whereas fleettopics evaluates seven or eight; with
one-fit it uses the paper's count. All other choices favour it: k-means on a sample, one
initialisation, 100 iterations on all cores, and no database.
"""

import sys

import numpy as np
import pandas as pd
import tomotopy
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import StandardScaler

method, path, *one_fit = sys.argv[1:]
columns = ["driver", "time", "speed_kmh", "heading"]
samples = pd.read_csv(path, usecols=columns, dtype={"driver": "category"}, parse_dates=["time"])
samples = samples.sort_values(["driver", "time"])
step = samples.groupby("driver", observed=True)["time"].diff().dt.total_seconds()
samples["drive"] = (~(step <= 300)).cumsum()
step = step.where(step <= 5)
samples["speed"] = samples["speed_kmh"] / 3.6
samples["acceleration"] = samples["speed"].diff() / step

if method == "states":
    samples["jerk"] = samples["acceleration"].diff() / step
    samples = samples.query("0 < speed < 33.33 and -8 < acceleration < 4 and -11 < jerk < 11")
    scores = StandardScaler().fit_transform(samples[["speed", "acceleration", "jerk"]])
    behaviours = MiniBatchKMeans(120, random_state=0).fit(scores[:: len(scores) // 50_000 + 1])
    words, document_column, topic_counts = behaviours.predict(scores), "driver", [5, 3, 4, 6]
else:
    heading_change = (samples["heading"].diff() + 180) % 360 - 180
    samples["lateral"] = samples["speed"] * np.radians(heading_change) / step
    samples = samples.dropna()
    bin_edges = np.array([-0.6, -0.4, -0.3, -0.05, 0.05, 0.3, 0.4, 0.6]) * 9.81
    words = 81 * np.digitize(samples["acceleration"], bin_edges) + 9 * np.digitize(
        samples["lateral"], bin_edges
    )
    words += np.digitize(samples["speed"] / 0.44704, [1, 10, 20, 30, 40, 50, 60, 70])
    document_column, topic_counts = "drive", [20, 5, 10, 15]

tokens = np.array([str(word) for word in range(729)], dtype=object)
documents = samples.groupby(document_column, observed=True).indices.values()
fits = []
for topic_count in topic_counts[:1] if one_fit else topic_counts:
    model = tomotopy.LDAModel(k=topic_count, alpha=1 / topic_count, eta=0.01, seed=0)
    for rows in documents:
        model.add_doc(tokens[words[rows]].tolist())
    model.train(100)
    fits.append(
        (model.perplexity, [model_document.get_topic_dist() for model_document in model.docs])
    )
print(np.mean(min(fits)[1], axis=0).round(2))
