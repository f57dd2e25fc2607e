# Alerts on /metrics. They expect the scrape jobs "cabinsight" (vehicles) and "cabinsight-fleet" (the depot).
# These are for whoever maintains the equipment: incidents reach the control room over MQTT.
groups:
  - name: cabinsight
    rules:
      - alert: CabinsightUnreachable
        expr: up{job="cabinsight"} == 0
        for: 15m # Longer than a tunnel. Silence it for vehicles that are switched off at night.
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: CabinsightStalled
        expr: cabinsight_health_age_seconds > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The daemon on {{ $labels.instance }} has stalled"

      - alert: CabinsightBlind # Silence it for vehicles that have only door cameras.
        expr: cabinsight_occupancy_quality{quality="none"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No camera on {{ $labels.instance }} can see the cabin, so a fall would go unnoticed"

      - alert: CabinsightCameraDown
        expr: cabinsight_camera_state{state="online"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} on {{ $labels.instance }} is offline, frozen or covered"

      - alert: CabinsightDetectorOverloaded
        expr: avg_over_time(cabinsight_detector_overloaded[10m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has more cameras than its detector can serve"

      - alert: CabinsightCaptionerFailing
        expr: cabinsight_captioner_state{state="failed"} == 1 or increase(cabinsight_captioner_restarts_total[30m]) > 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Incidents on {{ $labels.instance }} go without captions"

      - alert: CabinsightBrokerDisconnected
        expr: cabinsight_broker_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't reach its broker, so incidents wait on board"

      - alert: CabinsightLosingEvents
        expr: increase(cabinsight_outbox_dropped_total[15m]) > 0 or cabinsight_outbox_failing == 1
        labels: {severity: critical}
        annotations:
          summary: "The outbox on {{ $labels.instance }} is full or can't be written"

  - name: cabinsight-fleet
    rules:
      - alert: CabinsightFleetNotCollecting
        expr: cabinsight_fleet_collecting == 0 or up{job="cabinsight-fleet"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The depot service on {{ $labels.instance }} is not storing events"

      - alert: CabinsightFleetWebhookFailing
        expr: cabinsight_fleet_failing_webhook_calls > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The depot service on {{ $labels.instance }} can't deliver alerts to its webhook"
