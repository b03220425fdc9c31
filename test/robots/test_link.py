import errno
import math
import os
import select
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import serial

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Pose, Velocity
from khepera_devrl.robots.drive_record import record_drive
from khepera_devrl.robots.driver import Driver
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.robots.khepera.line import open_port
from khepera_devrl.robots.khepera.robot import Khepera
from khepera_devrl.settings.task import Action
from support.hardware import drive_for, drive_until, is_moving, settings_for, world_of
from support.processes import wait_for
from support.soak import soak


@pytest.fixture
def driver(emulator):
    settings = settings_for(emulator)
    with Khepera(settings) as robot:
        yield Driver(robot, settings.safety)


def drive_until_stopped_for(why, driver, emulator, velocity=(0.05, 0)):
    """How long that took. A stop for any other reason does not count."""
    return drive_until(
        driver, velocity, lambda: why in (driver.trouble or "") and not is_moving(emulator)
    )[0]


def start_moving(driver, emulator, velocity=(0.05, 0)):
    return drive_until(driver, velocity, lambda: is_moving(emulator))[1]


@pytest.mark.parametrize(
    "faults",
    [{"firmware": 1, "line_ending": "lf"}, {"echo": True, "line_ending": "lfcr", "split": 0.5}],
)
def test_speeds_and_odometry_are_in_si_units_across_a_counter_wrap(emulator, faults):
    emulator.faults.switch(faults)
    emulator.firmware.answer(f"I,l{2**31 - 300},l-100")
    settings = settings_for(emulator)
    with Khepera(settings) as robot:
        driver = Driver(robot, settings.safety)
        drive_for(driver, (0, 0), 0.1)
        drive_for(driver, (0.05, 0), 0.6)
        assert emulator.arena.speeds == pytest.approx((0.05, 0.05), rel=0.001)
        pose = drive_for(driver, (0, 0), 0.2)[-1].pose
    assert pose.x_m == pytest.approx(math.hypot(*emulator.arena.pose[:2]), abs=0.001)
    assert pose.x_m > 0.02


def test_faulty_replies_are_never_paired_with_another_command(emulator):
    counts = soak(emulator, 2500, fault_share=0.03)
    assert counts["wrong"] == 0
    assert 40 < counts["failed"] < 400


def test_a_turn_of_10_degrees_over_a_slow_link(emulator):
    emulator.faults.link_delay_s = 0.06
    with world_of(emulator) as world:
        for turn_deg in (10, -10, 10, 10):
            before = emulator.arena.travel.velocity(KHEPERA.axle_m).turn_rad_s
            assert world.perform(Action(turn_deg=turn_deg)) is not None
            after = emulator.arena.travel.velocity(KHEPERA.axle_m).turn_rad_s
            assert math.degrees(after - before) == pytest.approx(turn_deg, abs=2)


def test_speed_limits_keep_the_curvature(driver, emulator):
    start_moving(driver, emulator, (1.0, 10.0))
    emulator.firmware.pose()
    assert emulator.arena.speeds.velocity(KHEPERA.axle_m)[:2] == pytest.approx(
        (0.08, 0.8), rel=0.001
    )


@pytest.mark.parametrize(
    ("hazard", "why"), [("obstacle", "obstacle is ahead"), ("edge", "table's edge is ahead")]
)
def test_a_hazard_ahead_stops_the_robot_which_can_still_turn_and_back_away(
    driver, emulator, hazard, why
):
    emulator.arena.pose = Pose(x_m=0.35) if hazard == "obstacle" else Pose()
    start_moving(driver, emulator)
    emulator.faults.table_edge = hazard == "edge"
    drive_until_stopped_for(why, driver, emulator)
    assert emulator.arena.pose.x_m < 0.4
    drive_until(
        driver, (0, 1), lambda: emulator.firmware.speeds[0] < 0 < emulator.firmware.speeds[1]
    )
    drive_until(driver, (-0.05, 0), lambda: max(emulator.firmware.speeds) < 0)


def test_a_low_battery_stops_the_robot(driver, emulator):
    start_moving(driver, emulator)
    emulator.faults.battery_volts = 6.2
    assert drive_until_stopped_for("battery is low (6.20 V)", driver, emulator) < 5


def test_a_blocked_wheel_stops_the_robot_until_it_is_freed(driver, emulator):
    start_moving(driver, emulator)
    emulator.faults.blocked_wheel = True
    drive_until_stopped_for("blocked", driver, emulator)
    drive_for(driver, (0.05, 0), 1.2)
    assert "blocked" in driver.trouble
    assert not is_moving(emulator)
    emulator.faults.blocked_wheel = False
    drive_for(driver, (0, 0), 0.1)
    drive_until(driver, (0.05, 0), lambda: emulator.arena.speeds.left > 0)


def test_the_link_stops_the_wheels_when_its_client_falls_silent(driver, emulator):
    start_moving(driver, emulator)
    assert wait_for(lambda: not is_moving(emulator)) < 0.5


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_silent_link_process_is_replaced_by_one_that_stops_the_robot(
    driver, emulator, ending
):
    drive_for(driver, (0.05, 0), 0.6)
    os.kill(driver.robot.link.process.pid, ending)
    drive_until(driver, (0, 0), lambda: not is_moving(emulator))
    assert drive_for(driver, (0, 0), 0.5)[-1].pose.x_m > 0.02


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_closing_stops_the_robot_even_if_the_link_process_is_lost(driver, emulator, ending):
    start_moving(driver, emulator)
    os.kill(driver.robot.link.process.pid, ending)
    driver.robot.close()
    assert not is_moving(emulator)


def test_an_owed_stop_passes_to_the_next_command_even_if_that_fails(emulator):
    settings = settings_for(emulator)
    robot = Khepera(settings)
    start_moving(Driver(robot, settings.safety), emulator)
    emulator.faults.link_down = True
    with pytest.raises(UserError, match="a stop is owed"):
        robot.close()
    with pytest.raises(UserError, match=r"is silent.*a stop is owed"):
        Khepera(settings)
    assert robot.link.process.poll() is not None
    assert is_moving(emulator)
    emulator.faults.link_down = False
    wait_for(lambda: not is_moving(emulator), 3)
    Khepera(settings).close()


@pytest.mark.parametrize("mishap", ["unplugged", "silence", "reboot"])
def test_after_a_mishap_it_stops_first_drops_the_transition_and_goes_on(emulator, mishap):
    def cause_mishap():
        wait_for(lambda: is_moving(emulator) and abs(emulator.arena.travel.left) > 0.04)
        if mishap == "reboot":
            emulator.reboot()
        elif mishap == "silence":
            emulator.faults.link_down = True
            wait_for(lambda: world.driver.robot.trouble)
        else:
            emulator.terminal.close()
            wait_for(lambda: world.driver.robot.trouble)
            emulator.terminal.plug_in()
        emulator.terminal.heard.clear()
        emulator.faults.link_down = False

    with world_of(emulator) as world:
        yaws, update = [], world.driver.odometer.update
        world.driver.odometer.update = lambda s: yaws.append(o := update(s)) or o
        thread = threading.Thread(target=cause_mishap)
        thread.start()
        assert world.perform(Action(turn_deg=170)) is None
        thread.join()
        assert next(line for _, line in emulator.terminal.heard if line[0] == "D") == "D,l0,l0"
        assert world.perform(Action(turn_deg=10)) is not None
    assert max(abs(a.pose.yaw_rad - b.pose.yaw_rad) for a, b in pairwise(yaws)) < 0.3


def test_a_pyserial_url_reaches_a_robot_over_tcp_for_one_driver_only(emulator):
    def relay():
        with server.accept()[0] as client, emulator.port.open("r+b", buffering=0) as line:
            while True:
                if client not in select.select([client, line], [], [])[0]:
                    client.sendall(line.read(999))
                elif not line.write(client.recv(999)):
                    return

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=relay, daemon=True).start()
        settings = settings_for(
            emulator, **{"robot.port": f"socket://127.0.0.1:{server.getsockname()[1]}"}
        )
        with Khepera(settings) as robot:
            start_moving(Driver(robot, settings.safety), emulator)
            same_robot = settings.robot.port.replace("127.0.0.1", "localhost")
            with pytest.raises(UserError, match="is busy"):
                Khepera(settings.updated({"robot.port": same_robot}))
        assert not is_moving(emulator)


def test_no_permission_names_the_group(monkeypatch):
    # Root may open anything, so the refusal is the one that pyserial raises for others.
    def refuse(*_, **__):
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(UserError, match="dialout"):
        open_port("/dev/ttyUSB0")


def answer_with(emulator, replace):
    answer = emulator.firmware.answer
    emulator.firmware.answer = lambda line: replace(line, answer(line))


def test_silent_ir_sensors_stop_the_robot_within_its_margin(driver, emulator):
    start_moving(driver, emulator)
    answer_with(emulator, lambda line, reply: "" if line[0] in "NG" else reply)
    assert drive_until_stopped_for("IR sensors are silent", driver, emulator, (0.08, 0)) < 0.6


def test_slow_and_unknown_commands_do_not_keep_it_from_working(emulator):
    def fussy(line, reply):
        time.sleep({"M": 0.3, "G": 0.08}.get(line[0], 0))
        return "$" if line[0] in "KA" else reply

    answer_with(emulator, fussy)
    with Khepera(settings_for(emulator)) as robot:
        robot.set_led(0, True)
        driver = Driver(robot, settings_for(emulator).safety)
        drive_for(driver, (0, 0), 1)
    assert driver.state.sonar_m[2] > 0.4
    assert sum(line[0] == "K" for _, line in emulator.terminal.heard) == 1


def test_a_reboot_whose_banner_is_lost_does_not_move_the_odometry(driver, emulator):
    drive_for(driver, (0, 1), 0.5)
    before = drive_for(driver, (0, 0), 0.3)[-1].pose
    emulator.faults.link_down = True
    drive_for(driver, (0, 0), 0.35)
    emulator.firmware.power_on()
    emulator.faults.link_down = False
    assert drive_for(driver, (0, 0), 2)[-1].pose.yaw_rad == pytest.approx(before.yaw_rad, abs=0.01)


@pytest.mark.parametrize("fault", [{"blocked_wheel": True}, {"battery_volts": 6.2}])
def test_a_straight_move_that_a_fault_cut_short_is_no_transition(emulator, fault):
    with world_of(emulator) as world:
        world.read()
        emulator.faults.switch(fault)
        threading.Timer(1.5, emulator.faults.switch, [{"battery_volts": 8}]).start()
        assert world.perform(Action(forward_m=0.1)) is None


def test_an_action_chosen_from_a_reading_that_went_stale_is_no_transition(emulator):
    with world_of(emulator) as world:
        world.read()
        time.sleep(0.6)
        assert world.act(Action()) is None


def test_a_calibration_drive_goes_on_after_a_hiccup_of_the_computer(emulator):
    pauses_s = [0.0, 0.0, 0.4]

    def keep(rgb):
        time.sleep(pauses_s.pop(0) if pauses_s else 0)
        return rgb[0]

    with world_of(emulator) as world:
        drive = record_drive(world, [(Velocity(0.0, 1.0), 1.5)], keep)
    assert drive.yaw_rad[-1] - drive.yaw_rad[0] > 0.7


def test_a_calibration_drive_stops_without_pictures_and_then_breaks_off(emulator):
    def lose_the_camera():
        wait_for(lambda: is_moving(emulator))
        emulator.faults.camera_down = True
        return wait_for(lambda: not is_moving(emulator))

    with world_of(emulator) as world, ThreadPoolExecutor(1) as beside:
        stopped_s = beside.submit(lose_the_camera)
        with pytest.raises(UserError, match="no camera images"):
            record_drive(world, [(Velocity(0.0, 1.0), 10.0)], lambda rgb: rgb[0])
    assert stopped_s.result() < 0.8


def test_a_robot_that_never_moved_is_owed_no_stop(emulator):
    with Khepera(settings_for(emulator)) as robot:
        emulator.faults.link_down = True
        wait_for(lambda: robot.trouble, 5, robot.advance)
    assert "owed" not in robot.trouble
    wait_for(lambda: robot.link.process.poll() == 0, 5)
