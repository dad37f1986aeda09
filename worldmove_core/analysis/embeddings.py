"""How the model sees an area's cells: their embeddings, clustered and laid out in two dimensions."""

import numpy as np
import pandas as pd

from worldmove_core.environment import BUNDLED_MODEL
from worldmove_core.model.bundle import load
from worldmove_core.profile.cells import features
from worldmove_core.run.folder import Run
from worldmove_core.storage import checksum

CLUSTERS = 6
LAID_OUT = 600  # cells; t-SNE takes seconds for more


def embedding_table(run: Run) -> pd.DataFrame:
    """Each `cell`'s k-means `cluster`, numbered from the most popular, and t-SNE `x` and `y` for a sample of cells."""
    from sklearn.cluster import KMeans
    from sklearn.manifold import TSNE

    embedded = load(BUNDLED_MODEL, checksum(BUNDLED_MODEL)).networks.embed(features(run.cells))
    found = KMeans(min(CLUSTERS, len(np.unique(embedded, axis=0))), n_init=2, random_state=0).fit_predict(embedded)
    rank = run.cells.popularity.groupby(found).mean().rank(ascending=False, method="first").astype(int)
    table = pd.DataFrame({"cell": run.cells.cell, "cluster": rank[found].to_numpy(), "x": np.nan, "y": np.nan})
    if len(rows := np.random.default_rng(0).permutation(len(table))[:LAID_OUT]) > 8:
        layout = TSNE(perplexity=min(30, len(rows) // 4), max_iter=350, angle=0.8, random_state=0)
        table.loc[rows, ["x", "y"]] = layout.fit_transform(embedded[rows])
    return table
