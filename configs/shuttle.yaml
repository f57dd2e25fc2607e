# A driverless shuttle: everyone must sit, nobody may be left on board, and the control room can ask questions.
# The zones only show the form: draw your own on the page.

vehicle:
  id: shuttle-3
  fleet: campus
  seats: 4
  standing_places: 0

mqtt:                          # logs in with a client certificate; paths start at this file's folder
  url: mqtts://depot.example:8883
  ca_file: depot-ca.pem
  cert_file: vehicle.pem
  key_file: vehicle.key

local_mqtt:
  url: mqtt://127.0.0.1:1883

signals:
  any_door: {topic: vehicle/doors, field: open}
  speed: {topic: vehicle/motion, field: speed, unit: km/h}
  position: {topic: vehicle/gnss, lat_field: latitude, lon_field: longitude}
  in_service: {topic: vehicle/mission, field: state, values: {serving: true, parked: false, charging: false}}

incidents:
  standing_while_moving: true
  harsh_braking_mps2: 2.5

captioner:
  ask: true                    # answers questions from the cmd/ask topic and the page
  interval_s: 120

clips:
  keep: true                   # read docs/privacy.md first
  retention_h: 72

web:
  listen: 127.0.0.1:8080

cameras:
  - name: cabin                # one camera sees the seats and the door
    source: /dev/video0
    seats:
      - {name: 1, polygon: [[0.05, 0.35], [0.20, 0.35], [0.20, 0.75], [0.05, 0.75]]}
      - {name: 2, polygon: [[0.20, 0.35], [0.35, 0.35], [0.35, 0.75], [0.20, 0.75]]}
      - {name: 3, polygon: [[0.65, 0.35], [0.80, 0.35], [0.80, 0.75], [0.65, 0.75]]}
      - {name: 4, polygon: [[0.80, 0.35], [0.95, 0.35], [0.95, 0.75], [0.80, 0.75]]}
    doors:
      - {name: side, sill: [[0.38, 0.62], [0.62, 0.62]], inside: [0.50, 0.85]}
