"""A camera device, an MJPEG or RTSP stream, or a video file, always at its newest frame."""

import os
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Camera, Frame
from khepera_devrl.settings.robot import CameraSettings, without_password

_FIRST_FRAME_S = 3.5
_TIMEOUT_MS = 2000
_REOPEN_S = 0.2
# Frames that queued up while a stream was opened come in a burst, and are older than they look.
_OPENING_BURST_S = 0.25


class Capture(Camera):
    """A thread reads without pause, because OpenCV would otherwise queue old frames."""

    def __init__(self, settings: CameraSettings) -> None:
        self._source, self._delay_s = settings.source, settings.delay_s or 0.0
        self._name = without_password(settings.source)
        self._is_stream, self._is_file = "://" in self._source, Path(self._source).is_file()
        self._frame: Frame | None = None
        self._arrived, self._closing = threading.Event(), threading.Event()
        self._require_device()
        # OpenCV and FFmpeg would print their own lines for every failed attempt.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "analyzeduration;200000")
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # It moved in OpenCV 5.
        self._thread = threading.Thread(target=self._keep_reading, daemon=True)
        self._thread.start()
        if not self._arrived.wait(_FIRST_FRAME_S) or self._frame is None:
            self.close()
            raise UserError(
                f"the camera {self._name} gives no images: check --camera, that it is on, and that "
                "no other program holds it"
            )

    def newest_frame(self) -> Frame | None:
        return self._frame

    def wait_for_frame(self, timeout_s: float) -> Frame | None:
        """The next frame to arrive."""
        if not self._arrived.wait(timeout_s):
            return None
        self._arrived.clear()
        return self._frame

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_TIMEOUT_MS / 1000 + 0.5)

    def _require_device(self) -> None:
        if self._is_stream:
            return
        path = Path(f"/dev/video{self._source}" if self._source.isdecimal() else self._source)
        if not path.exists():
            raise UserError(
                f"the camera {path} does not exist: plug it in, or name it with --camera"
            )
        if not os.access(path, os.R_OK):
            raise UserError(
                f"the camera {path} may not be opened: run 'sudo usermod -aG video $USER' and log "
                "in again"
            )

    def _open(self) -> cv2.VideoCapture:
        if self._is_stream or self._is_file:
            limits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                _TIMEOUT_MS,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                _TIMEOUT_MS,
            ]
            # Each decoding thread would hold a frame back.
            return cv2.VideoCapture(
                self._source, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1]
            )
        return cv2.VideoCapture(
            int(self._source) if self._source.isdecimal() else self._source, cv2.CAP_V4L2
        )

    def _keep_reading(self) -> None:
        while not self._closing.is_set():
            capture = self._open()
            self._read_until_lost(capture)
            capture.release()
            if self._frame is None:
                self._arrived.set()
                return
            self._closing.wait(0 if self._is_file else _REOPEN_S)

    def _read_until_lost(self, capture: cv2.VideoCapture) -> None:
        period_s = 1 / max(1.0, capture.get(cv2.CAP_PROP_FPS)) if self._is_file else 0.0
        opened_s = due_s = time.monotonic()
        while not self._closing.wait(max(0.0, due_s - time.monotonic())) and capture.grab():
            stamp_s, due_s = time.time() - self._delay_s, due_s + period_s
            decoded, bgr = capture.retrieve()
            if decoded and (self._is_file or time.monotonic() - opened_s > _OPENING_BURST_S):
                self._frame = Frame(stamp_s, np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)))
                self._arrived.set()
