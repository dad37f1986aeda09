"""The map component. Its code is in assets/web, and the browser reports only clicks back."""

import time
from collections.abc import Callable
from typing import Any

import streamlit as st

from worldmove_core.environment import ASSETS
from worldmove_core.portal.addresses import basemap
from worldmove_core.portal.widgets.scenes import Scene

_LOADER = """export default function (component) {
  const loaded = import(`${location.origin}${component.data.api}/web/map.js`);
  loaded.then((map) => map.show(component));
  return () => loaded.then((map) => map.remove(component));
}"""
_component = st.components.v2.component("worldmove_map", js=_LOADER, css=(ASSETS / "web" / "map.css").read_text())


def show(scene: Scene, on_pick: Callable[[Any], None] | None = None, key: str = "map") -> None:
    """Draw a scene. `on_pick` gets the id of what was clicked, before the page runs again."""

    def pick() -> None:
        if on_pick and (picked := st.session_state[key].get("pick")):
            on_pick(picked["id"])

    _component(data={**basemap(), **scene, "sent": time.time()}, key=key, on_pick_change=pick)
