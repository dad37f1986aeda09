import pytest

import worldmove_core as wm


@pytest.fixture(scope="session")
def city(_isolated):
    return wm.generate("Nairobi", people=6000)
