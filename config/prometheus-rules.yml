# Alerting rules for doppeld. They expect its scrape job to be named "doppeld".
groups:
  - name: doppeld
    rules:
      - alert: DoppeldDown
        expr: up{job="doppeld"} == 0 or absent(up{job="doppeld"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: doppeld does not answer, so nothing is watched.
      - alert: DoppeldCameraBlind
        expr: doppeld_camera_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }} shows nothing usable. The console and `doppeld doctor` say why.
      - alert: DoppeldNoCamera
        expr: doppeld_ready unless ignoring (camera) doppeld_camera_last_frame_timestamp_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No camera is configured.
      - alert: DoppeldNoWorker
        expr: doppeld_workers == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No ranking worker is connected, so nobody can be named.
      - alert: DoppeldStoreFailing
        expr: doppeld_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Events cannot be stored. Alerts still go out, and /readyz gives the cause.
      - alert: DoppeldDestinationDown
        expr: doppeld_destination_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Alerts would not reach {{ $labels.destination }}. Run `doppeld alerts test`.
      - alert: DoppeldAlertsHeldUp
        expr: time() - (doppeld_outbox_oldest_timestamp_seconds > 0) > 300
        labels: {severity: critical}
        annotations:
          summary: Alerts for {{ $labels.destination }} have waited over five minutes. Run `doppeld alerts test`.
      - alert: DoppeldAlertsLost
        expr: increase(doppeld_alerts_expired_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Alerts for {{ $labels.destination }} were dropped unsent ({{ $labels.reason }}).
      - alert: DoppeldOverloaded
        expr: >-
          rate(doppeld_frames_total{fate="shed"}[5m])
          > ignoring (fate) 0.1 * rate(doppeld_frames_total{fate="decoded"}[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Frames from {{ $labels.camera }} are being shed. Add cores, or lower looks_per_second.
      - alert: DoppeldSlowToAlert
        expr: histogram_quantile(0.9, rate(doppeld_stage_latency_seconds_bucket{stage="alert"}[30m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Naming a face takes over two seconds. Add ranking workers.
      - alert: DoppeldMostlyUndetermined
        expr: >-
          sum without (outcome, reason) (increase(doppeld_tracks_total{outcome="undetermined"}[6h])) > 20
          and
          sum without (outcome, reason) (increase(doppeld_tracks_total{outcome="undetermined"}[6h]))
          > 0.8 * sum without (outcome, reason) (increase(doppeld_tracks_total[6h]))
        labels: {severity: warning}
        annotations:
          summary: Most faces at {{ $labels.camera }} cannot be judged. `doppeld doctor` says why.
      - alert: DoppeldWatchlistEmpty
        expr: doppeld_watchlist_people == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nobody is on the watchlist.
      - alert: DoppeldReloadFailed
        expr: doppeld_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The running settings are not those in doppeld.toml. `doppeld reload` says why.
