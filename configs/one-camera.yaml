# The least that runs: one camera, a broker on this computer, and the page for drawing seats.
# docs/configuration.md lists every key. Try it with: cabinsight check --config one-camera.yaml

vehicle:
  id: bus-1                    # unique in the fleet; part of every topic
  fleet: city
  seats: 32
  standing_places: 48

mqtt:
  url: mqtt://127.0.0.1:1883   # on a vehicle: the depot's broker, with mqtts://

web:
  listen: 127.0.0.1:8080

cameras:
  - name: cabin
    source: /dev/video0        # or rtsp://camera.example/sub, or a video file
    # username: viewer
    # password: ${file:camera-password}    # a file beside this one
