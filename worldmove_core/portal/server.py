"""Put the portal together: its pages, its routes, and what it loads ahead of the first visitor."""

import logging
import os
import socket
import sys
import threading
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from starlette.routing import BaseRoute, Mount

from worldmove_core.environment import ASSETS, PAGES, STREAMLIT_CONFIG
from worldmove_core.errors import InputError
from worldmove_core.portal import state
from worldmove_core.portal.addresses import prefix
from worldmove_core.portal.messages import explain
from worldmove_core.portal.routes.paths import ROUTES

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.8rem clamp(0.65rem, 0.9vw, 1.5rem) 0.5rem; }
[data-testid="stMainBlockContainer"] > [data-testid="stVerticalBlock"] { gap: 0.4rem; }
.st-key-top h1 { padding: 0; font-size: 1.6rem; }
.st-key-top [data-testid="stMarkdownContainer"], .st-key-figures [data-testid="stMarkdownContainer"] { margin: 0; }
[data-testid="stAlertContainer"] { padding: 0.35rem 0.7rem; }
[data-testid="stMetricValue"] { font-size: 1.6rem; }
.st-key-figures, .st-key-scenario-note { row-gap: 0; }
.st-key-figures p, .st-key-scenario-note p, .st-key-scenario-note [data-testid="stMarkdownContainer"] { margin: 0; }
.st-key-view button { padding-inline: 0.55rem; }
.wm-table { font-size: 0.85rem; overflow-x: auto; }
.wm-table table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
.wm-table :is(th, td) { padding: 0.1rem 0 0.1rem 0.6rem; text-align: right; border-bottom: 1px solid #e3e7eb; }
.wm-table th { color: #5b6773; font-weight: 400; }
.wm-table :is(th, td):first-child { padding-left: 0; text-align: left; }
.st-key-figures button, .st-key-scenario-note button { min-height: 1.7rem; color: #0b6aa2; }
@media (max-width: 640px) {
  .st-key-top > :first-child, div:has(> .st-key-bar) { min-width: 100%; }
  .st-key-top button, .st-key-top a { padding-inline: 0.5rem; }
  .st-key-top h1 { font-size: 1.25rem; }
  .st-key-figures p, [data-testid="stAlertContainer"] p { font-size: 0.85rem; line-height: 1.3; }
  .st-key-bar { justify-content: flex-start; flex-wrap: nowrap; overflow-x: auto; }
  .st-key-bar > *, [class*="st-key-row-of"] > * { flex: none; }
  .st-key-row-of-figures > * { width: auto; }
}
[data-stale="true"] { opacity: 1 !important; }
</style>"""


def navigate() -> None:
    """Show the page that the visitor asked for."""
    st.set_page_config(page_title="WorldMove", page_icon=ASSETS / "web" / "icon.svg", layout="wide")
    st.logo(ASSETS / "web" / "logo.svg", size="large")
    st.html(_STYLE)
    pages = [
        st.Page(PAGES / "world.py", title="World", default=True),
        st.Page(PAGES / "draw.py", title="Draw an area"),
        st.Page(PAGES / "city.py", title="City", visibility="hidden"),
        st.Page(PAGES / "finetune.py", title="Fine-tune"),
        st.Page(PAGES / "about.py", title="About"),
    ]
    try:
        state.turn_to((page := st.navigation(pages, position="top")).url_path)
        page.run()
    except (InputError, OSError) as error:
        from worldmove_core.portal.widgets.text import plain

        st.error(plain(explain(error)[0]))


def apologise(error: Exception) -> bool:
    """Show a plain message in place of a traceback, which Streamlit has logged."""
    st.error("Something went wrong on the server. Reload the page to try again; the server's log has the details.")
    return True


def routes() -> list[BaseRoute]:
    """The portal's own routes, under Streamlit's base path."""
    return [Mount(prefix(), routes=ROUTES)]


def _warm_up() -> None:
    try:
        import_module("worldmove_core.portal.warming").warm_up()
    except Exception:
        logging.getLogger(__name__).exception("Could not warm up")


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Load data and the model in the background, and stop running jobs at the end."""
    # Streamlit puts the launcher's folder on the path, where this package's `profile` would hide Python's own.
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(Path(__file__).parents[1])]
    threading.Thread(target=_warm_up, daemon=True).start()
    yield
    import_module("worldmove_core.portal.jobs.queue").close_all()


def serve(host: str = "127.0.0.1", port: int = 8501, base_path: str = "", open_browser: bool = True) -> None:
    """Run the portal until it is interrupted."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host.") from error
    sections = tomllib.loads(STREAMLIT_CONFIG.read_text())
    config = {f"{section}.{name}": value for section, options in sections.items() for name, value in options.items()}
    config |= {"server.address": host, "server.port": port, "server.baseUrlPath": base_path.strip("/")}
    no_screen = (
        os.name == "posix" and os.uname().sysname == "Linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    )
    config["server.headless"] = no_screen or not open_browser
    app = st.App(
        navigate, routes=[Mount(prefix(base_path), routes=ROUTES)], lifespan=lifespan, on_script_error=apologise
    )
    app.run(config=config)
