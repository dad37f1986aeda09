"""A visitor without a browser."""

import time

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


def visit(address: str, query: str, visitor: int = 0) -> float:
    """Seconds for the server to run a page for a new visitor, over the browser's own websocket protocol."""
    began = time.perf_counter()
    request = BackMsg()
    request.rerun_script.page_name = "city" * bool(query)
    request.rerun_script.query_string = query
    # Limits of rate go by address, so each visitor is named as a proxy would name them.
    options = {"max_size": None, "proxy": None, "additional_headers": {"X-Forwarded-For": f"192.0.2.{visitor}"}}
    with connect(address.replace("http", "ws") + "/_stcore/stream", **options) as stream:
        stream.send(request.SerializeToString())
        while (message := ForwardMsg.FromString(stream.recv(120))).WhichOneof("type") != "script_finished":
            shown = message.delta.new_element
            assert not shown.HasField("exception"), message
            assert shown.alert.format != shown.alert.ERROR, message
    return time.perf_counter() - began
