from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Lens
from khepera_devrl.settings.sensor import ColourRange, SensorSettings
from khepera_devrl.vision.decoding import decode
from khepera_devrl.vision.stripes import StripeSensor, column_weights


def panel(left_deg, right_deg, colour=(20, 40, 220)):
    angles = np.degrees(np.arctan((np.arange(640) - 319.5) / 320 * np.tan(np.radians(30))))
    image = np.full((480, 640, 3), 200, np.uint8)
    image[:, (angles > left_deg) & (angles < right_deg)] = colour
    return image


def test_levels_are_shares_of_angle_not_of_pixels():
    levels = StripeSensor(SensorSettings()).read(panel(-14, 14))
    np.testing.assert_allclose(levels, [[0.2, 1.0, 0.2]], atol=0.005)


def test_the_first_stripe_is_the_leftmost():
    levels = StripeSensor(SensorSettings(stripes=6)).read(panel(-30, -15))
    np.testing.assert_allclose(levels, [[1, 0.5, 0, 0, 0, 0]], atol=0.01)


def test_only_the_row_band_counts():
    image = panel(-30, 30)
    image[240:] = 200
    assert StripeSensor(SensorSettings(rows=(0.5, 1))).read(image).max() == 0
    assert StripeSensor(SensorSettings(rows=(0.25, 0.75))).read(image) == pytest.approx(0.5)


def test_a_hue_range_wraps_through_red():
    sensor = StripeSensor(SensorSettings(colours={"red": ColourRange(hue_deg=(340, 20))}))
    seen = [
        sensor.read(panel(-30, 30, rgb)).min() for rgb in [(200, 0, 30), (200, 30, 0), (0, 0, 200)]
    ]
    assert seen == [1, 1, 0]


@given(st.floats(5, 170), st.integers(1, 700), st.integers(1, 32))
def test_each_stripes_weights_add_up_to_one(fov_deg, width, stripes):
    np.testing.assert_allclose(column_weights(Lens.of_fov(fov_deg), width, stripes).sum(axis=1), 1)


def test_the_debug_image_keeps_the_mask_bright_and_dims_the_rest():
    picture = StripeSensor(SensorSettings()).draw(panel(-14, 14))
    assert tuple(picture[220, 320]) == (20, 40, 220)
    assert picture[220, 50].max() <= 100


@pytest.mark.parametrize(("encoding", "order"), [("rgb8", 1), ("bgr8", -1)])
@pytest.mark.parametrize("padding", [0, 5])
def test_raw_images_decode(encoding, order, padding):
    image = panel(-5, 20)
    rows = np.pad(image[..., ::order].reshape(480, -1), [(0, 0), (0, padding)])
    message = SimpleNamespace(
        encoding=encoding, height=480, width=640, step=rows.shape[1], data=rows.tobytes()
    )
    decoded = decode(message)
    np.testing.assert_array_equal(decoded, image)
    assert StripeSensor(SensorSettings()).read(decoded)[0, 2] == pytest.approx(0.5, abs=0.01)


def test_compressed_images_decode():
    data = cv2.imencode(".png", panel(0, 9)[..., ::-1])[1].tobytes()
    np.testing.assert_array_equal(decode(SimpleNamespace(format="png", data=data)), panel(0, 9))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"encoding": "mono8", "height": 1, "width": 1, "step": 1, "data": b"x"}, "mono8"),
        ({"encoding": "rgb8", "height": 2, "width": 1, "step": 3, "data": b"xyz"}, "3 bytes"),
        ({"format": "jpeg", "data": b"no picture"}, "cannot be decoded"),
    ],
)
def test_a_bad_image_is_named(message, cause):
    with pytest.raises(UserError, match=cause):
        decode(SimpleNamespace(**message))


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_image_keeps_its_colour(pattern):
    colour = {"r": 20, "g": 90, "b": 200}
    mosaic = np.tile(np.array([colour[c] for c in pattern], np.uint8).reshape(2, 2), (3, 3))
    fields = {"height": 6, "width": 6, "step": 6, "data": mosaic.tobytes()}
    assert decode(SimpleNamespace(encoding=f"bayer_{pattern}8", **fields))[3, 3].tolist() == [
        20,
        90,
        200,
    ]
