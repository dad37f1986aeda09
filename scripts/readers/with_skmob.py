"""What scikit-mobility finds in an export, as JSON."""

import json
import sys

import geopandas as gpd
import skmob
from skmob.measures.individual import radius_of_gyration

folder = sys.argv[1]
trajectories = skmob.TrajDataFrame.from_file(f"{folder}/trajectories.csv")
flows = skmob.FlowDataFrame.from_file(
    f"{folder}/flows.csv", tessellation=gpd.read_file(f"{folder}/tessellation.geojson")
)
found = {
    "skmob people": trajectories.uid.nunique(),
    "skmob rows": len(trajectories),
    "skmob radii": len(radius_of_gyration(trajectories, show_progress=False).dropna()),
    "skmob commuters": float(flows.to_matrix().sum()),
}
print(json.dumps(found))
