# A physical Khepera III. Add what calibrate wrote with --calibration FILE, or calibration:=FILE.

robot:
  kind: khepera
  port: /dev/ttyUSB0        # Bluetooth: /dev/rfcomm0. A KoreBot over TCP: socket://HOST:PORT
  axle_m: 0.08841           # owners have measured up to 5 % more or less
  wheel_scale: 1.0
  sonar_mask: 4             # 4 is the front sensor, 31 all five

camera:
  source: "0"               # a device, an MJPEG or RTSP URL, or a video file

sensor:
  fov_deg: 60               # your camera's horizontal field of view

safety:
  top_forward_m_s: 0.08     # a dead link cannot carry a stop, so keep this low
  obstacle_m: 0.05
  edge_level: 150           # lower it on a very dark floor
  low_battery_volts: 6.5
