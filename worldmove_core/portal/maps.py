"""The map component. Its code is in assets/web; the browser reports clicks, its camera and its clocks back."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from worldmove_core.environment import ASSETS
from worldmove_core.portal.addresses import basemap
from worldmove_core.portal.scenes import Scene

_LOADER = """export default function (component) {
  const loaded = import(`${component.data.api}/web/map.js`);
  loaded.then((map) => map.show(component));
  return () => loaded.then((map) => map.remove(component));
}"""
_component = st.components.v2.component("worldmove_map", js=_LOADER, css=(ASSETS / "web" / "map.css").read_text())


def show(scene: Scene, on_pick: Callable[[Any], None] | None = None, key: str = "map") -> None:
    """Draw a scene. The camera and the clocks are kept in the address, as `at` and `t`."""

    def remember() -> None:
        for name, value in (st.session_state[key].get("view") or {}).items():
            if name in ("at", "t"):
                st.query_params[name] = str(value)

    def pick() -> None:
        if on_pick and (picked := st.session_state[key].get("pick")):
            on_pick(picked["id"])

    saved = {name: st.query_params.get(name) for name in ("at", "t")}
    _component(data={**basemap(), **scene, "saved": saved}, key=key, on_view_change=remember, on_pick_change=pick)
