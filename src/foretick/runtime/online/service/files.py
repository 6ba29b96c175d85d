"""`--site`: a game's static site, served on the rendezvous's own port."""

from __future__ import annotations

import asyncio
import functools
import gzip
import mimetypes
import urllib.parse
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

INDEX = "index.html"

# A browser runs these only if their types are right, and Windows' registry may have them wrong.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}
_CHUNK_BYTES = 2**16
_CHUNK_S = 20.0  # a visitor who takes longer than this over one is dropped
_FILES_KEPT = 64


class SiteFiles:
    """Serves what is in a folder at the moment, so the site can be rebuilt under it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reading = asyncio.Lock()  # so that a crowd does not compress one file many times

    def find(self, request: Request) -> Path | None:
        """Nothing hidden, nothing outside the folder, and nothing at all unless it is a site."""
        name = urllib.parse.unquote(request.path.partition("?")[0])
        name = (name + INDEX if name.endswith("/") else name).lstrip("/")
        if any(part.startswith(".") for part in name.split("/")) or {"\\", ":"} & {*name}:
            return None
        try:
            path = (self._folder / name).resolve()
            is_inside = path.is_relative_to(self._folder.resolve()) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            return None
        return path if is_inside and (self._folder / INDEX).is_file() else None

    async def send(self, path: Path, request: Request, connection: ServerConnection) -> None:
        """websockets would cut a response of its own short after a second, so this writes it."""
        stat = path.stat()
        version = f'W/"{stat.st_mtime_ns:x}-{stat.st_size:x}"'
        headers = Headers({"ETag": version, "Cache-Control": "no-cache", "Connection": "close"})
        headers["Vary"] = "Accept-Encoding"
        status, body = HTTPStatus.NOT_MODIFIED, b""
        if version not in request.headers.get_all("If-None-Match"):
            compressed = any("gzip" in each for each in request.headers.get_all("Accept-Encoding"))
            async with self._reading:
                body = await asyncio.to_thread(_read, path, version, compressed)
            kind = _TYPES.get(path.suffix) or mimetypes.guess_type(path.name)[0]
            status = HTTPStatus.OK
            headers["Content-Type"] = kind or "application/octet-stream"
            headers["Content-Length"] = str(len(body))
            headers["X-Content-Type-Options"] = "nosniff"
            if compressed:
                headers["Content-Encoding"] = "gzip"
        transport = connection.transport
        transport.set_write_buffer_limits(0)  # so that `drain` waits for the last byte too
        transport.write(Response(status, status.phrase, headers).serialize())
        for start in range(0, len(body), _CHUNK_BYTES):
            if transport.is_closing():
                break
            transport.write(body[start : start + _CHUNK_BYTES])
            await asyncio.wait_for(connection.drain(), _CHUNK_S)


@functools.lru_cache(_FILES_KEPT)
def _read(path: Path, version: str, compressed: bool) -> bytes:
    return gzip.compress(path.read_bytes(), 6) if compressed else path.read_bytes()
