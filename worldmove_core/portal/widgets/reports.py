"""The parts of a page that report an analysis."""

from collections.abc import Iterable
from html import escape

import pandas as pd
import streamlit as st

from worldmove_core.analysis.findings import Findings
from worldmove_core.exports.formats import file_name
from worldmove_core.portal.widgets.text import plain


def table(title: str, texts: pd.DataFrame) -> None:
    """A compact table of text, whose first column names its rows."""
    st.html(f'<div class="wm-table"><b>{escape(title)}</b>{texts.to_html(index=False, border=0, escape=True)}</div>')


def footer(findings: Findings, name: str, more: Iterable[str] = ()) -> None:
    """The assumptions, after some `more`, and the download."""
    st.markdown("\n".join(f"- :gray[{plain(line)}]" for line in (*more, *findings.assumptions)))
    st.download_button(
        "Download the tables",
        findings.zipped,
        file_name(findings.run, "zip").replace(".zip", f"-{name}.zip"),
        "application/zip",
        on_click="ignore",
        icon=":material/download:",
    )
