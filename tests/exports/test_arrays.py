import numpy as np
import pandas as pd

import worldmove_core as wm


def test_an_array_has_each_persons_cell_in_each_slot(town):
    array, cells = wm.to_array(town)
    stay = town.stays.query("activity == 'work'").iloc[7]
    slots = 48 * stay.day + np.arange(stay.start_slot, stay.end_slot)
    assert (array.shape, array.dtype) == ((400, 336), np.int32)
    assert (cells.lon.to_numpy()[array[stay.person, slots]] == stay.lon).all()
    assert (wm.to_array(town, "activity").array[stay.person, slots] == 1).all()


def test_the_export_holds_the_same_arrays(town, tmp_path):
    wm.export(town, "npy", tmp_path)
    for values in ("cell", "activity"):
        assert np.array_equal(np.load(tmp_path / f"{values}.npy"), wm.to_array(town, values).array)
    assert pd.read_csv(tmp_path / "cells.csv").cell.tolist() == town.cells.cell.tolist()
