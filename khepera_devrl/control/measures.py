"""The part of a reading that is not from the camera: ranges, scan sectors and other numbers."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Body, RangeSensor, Scan
from khepera_devrl.senses import RangeSenses
from khepera_devrl.settings import Settings
from khepera_devrl.settings.sensor import Ranges
from khepera_devrl.transitions import LARGEST_INPUT

SIMULATED_RAYS_RAD = np.radians(np.arange(-179.0, 180.0, 2.0))
"""The directions of a simulated robot's lidar, which sits at its centre."""
_REMEMBERED = 200


class Measures:
    """Turns a body's ranges, a scan and numbers into inputs, in the order of a reading."""

    def __init__(self, settings: Settings, body: Body) -> None:
        self._settings, sensor = settings, settings.sensor
        self._levels = RangeSenses(sensor.extra_senses, body)
        named = {name: _sensors(name, sense, body) for name, sense in sensor.ranges.items()}
        self.sensors = list(dict.fromkeys([*self._levels.sensors, *chain(*named.values())]))
        """The IR and ultrasound sensors that are read."""
        self._columns = {name: list(map(self.sensors.index, own)) for name, own in named.items()}
        self._nearest_m = np.array([each.limits_m[0] for each in self.sensors])
        self._farthest_m = np.array([each.limits_m[1] for each in self.sensors])
        self.count = len(sensor.inputs) - sensor.picture_levels
        self.lacking: str | None = None
        """What `read` last missed."""
        self._history: deque[tuple[float, Floats]] = deque(maxlen=_REMEMBERED)

    def of_ranges(self, ranges_m: Floats, scans: Scan | None) -> Floats:
        """All but the numbers, for many robots. `ranges_m` is [robot, sensor]."""
        parts = [self._levels.read_many(ranges_m[:, : len(self._levels.sensors)])]
        measurable_m = np.clip(ranges_m, self._nearest_m, self._farthest_m)
        for name, sense in self._settings.sensor.ranges.items():
            if sense.scan_sectors:
                assert scans is not None
                own_m = _sectors_m(scans, sense)
            else:
                own_m = measurable_m[:, self._columns[name]]
            parts.append(np.minimum(own_m, sense.reach_m))
        return np.hstack(parts)

    def read(
        self,
        ranges_m: Mapping[RangeSensor, float],
        scan: Scan | None,
        numbers: Mapping[str, Sequence[float]],
    ) -> Floats | None:
        """One robot's inputs, or None while something is missing or silent."""
        if not self.count:
            return np.zeros(0)
        row = np.array([[ranges_m.get(sensor, math.nan) for sensor in self.sensors]])
        self.lacking = self._lacking(row[0], scan, numbers)
        if self.lacking:
            return None
        scans = scan and Scan(scan.angles_rad, scan.ranges_m[None])
        checked = (self._checked(name, numbers[name]) for name in self._settings.sensor.topics)
        return np.concatenate([self.of_ranges(row, scans)[0], *checked])

    def note(self, stamp_s: float, inputs: Floats) -> None:
        self._history.append((stamp_s, inputs))

    def noted_near(self, stamp_s: float) -> Floats:
        """What a moving robot measured when it took a picture, which arrives later."""
        return min(self._history, key=lambda noted: abs(noted[0] - stamp_s))[1]

    def _lacking(
        self, ranges_m: Floats, scan: Scan | None, numbers: Mapping[str, Sequence[float]]
    ) -> str | None:
        for each, range_m in zip(self.sensors, ranges_m, strict=True):
            if math.isnan(range_m):
                return f"the range sensor {each.name} (for a sonar, see robot.sonar_mask)"
        if self._settings.sensor.reads_scan and scan is None:
            return f"a laser scan on {self._settings.robot.scan_topic}"
        for name, sense in self._settings.sensor.topics.items():
            if name not in numbers:
                return f"the sense {name} on {sense.topic}"
        return None

    def _checked(self, name: str, values: Sequence[float]) -> Floats:
        sense, numbers = self._settings.sensor.topics[name], np.ravel(values).astype(np.float64)
        if len(numbers) != sense.count:
            raise UserError(
                f"{sense.topic} has {len(numbers)} numbers, but sensor.topics.{name}.count is "
                f"{sense.count}"
            )
        numbers = np.clip(numbers, *sense.limits) if sense.limits else numbers
        if not (np.abs(numbers) <= LARGEST_INPUT).all():
            raise UserError(f"the sense {name} on {sense.topic} is NaN or infinite: {numbers}")
        return numbers


def _sensors(name: str, sense: Ranges, body: Body) -> list[RangeSensor]:
    kind, present = ("IR", body.ir) if sense.ir else ("ultrasound", body.sonar)
    by_name = {sensor.name: sensor for sensor in present}
    for wanted in sense.ir or sense.sonar:
        if wanted not in by_name:
            raise UserError(
                f"the sense {name} needs the {kind} sensor {wanted!r}, but the robot has "
                f"{', '.join(by_name) or 'none'}"
            )
    return [by_name[wanted] for wanted in sense.ir or sense.sonar]


def _sectors_m(scans: Scan, sense: Ranges) -> Floats:
    """[robot, sector]: the nearest return in each sector, leftmost first, or inf."""
    span_rad = math.radians(sense.span_deg)
    from_left = (span_rad / 2 - scans.angles_rad) % math.tau
    sectors = np.floor(from_left / span_rad * sense.scan_sectors)
    nearest = (
        np.fmin.reduce(scans.ranges_m[:, sectors == sector], axis=1, initial=math.inf)
        for sector in range(sense.scan_sectors)
    )
    return np.asarray(np.maximum(np.column_stack(list(nearest)), 0.0))
