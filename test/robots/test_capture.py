import time

import cv2
import numpy as np
import pytest

from khepera_devrl.robot import Pose
from khepera_devrl.robots.cameras.capture import Capture
from khepera_devrl.settings.robot import CameraSettings
from khepera_devrl.settings.sensor import SensorSettings
from khepera_devrl.vision.stripes import StripeSensor
from support.processes import wait_for

pytestmark = pytest.mark.realtime


def test_a_slow_reader_gets_the_newest_frame_stamped_less_the_delay(emulator):
    emulator.arena.pose = Pose(yaw_rad=3.0)
    with Capture(CameraSettings(source=emulator.camera, delay_s=2)) as camera:
        time.sleep(0.5)
        emulator.arena.pose = Pose()
        time.sleep(0.3)
        frame = camera.newest_frame()
        assert time.time() - frame.stamp_s == pytest.approx(2.1, abs=0.1)
    assert StripeSensor(SensorSettings()).read(frame.rgb)[0, 1] > 0.9


def test_a_lost_stream_is_reopened(emulator):
    with Capture(CameraSettings(source=emulator.camera)) as camera:
        emulator.faults.camera_down = True
        wait_for(lambda: camera.wait_for_frame(0.5) is None, 3)
        emulator.faults.camera_down = False
        assert camera.wait_for_frame(5)


def test_a_video_file_plays_at_its_own_pace_and_starts_again(tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "film.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48)
    )
    for shade in (0, 100, 200):
        writer.write(np.full((48, 64, 3), shade, np.uint8))
    writer.release()
    with Capture(CameraSettings(source=str(tmp_path / "film.avi"))) as camera:
        frames = [camera.wait_for_frame(2) for _ in range(10)]
    assert {round(frame.rgb.mean() / 100) for frame in frames} == {0, 1, 2}
    assert frames[-1].stamp_s - frames[0].stamp_s > 0.35
