"""A browser that reaches only this computer, and draws without a GPU."""

import os
from ctypes.util import find_library

QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
ONE_RENDERER = "--renderer-process-limit=1 --disable-site-isolation-trials"  # which keeps its compiled scripts
# Mesa keeps compiled shaders on disk. Chromium's own SwiftShader spends some seconds on them for every page.
MESA = "--use-angle=gl-egl --ignore-gpu-blocklist --disable-gpu-compositing"
SWIFTSHADER = "--use-angle=swiftshader --enable-unsafe-swiftshader"


def launch(playwright, path, profile):
    drawing = MESA if find_library("EGL_mesa") and find_library("EGL") else SWIFTSHADER
    return playwright.chromium.launch_persistent_context(
        profile,
        executable_path=path,
        args=[*QUIET.split(), *drawing.split(), *ONE_RENDERER.split(), ONLY_LOOPBACK],
        env=os.environ | {"EGL_PLATFORM": "surfaceless"},
        viewport={"width": 1280, "height": 800},
    )
