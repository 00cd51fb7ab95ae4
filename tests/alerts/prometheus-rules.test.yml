rule_files: [../../config/prometheus-rules.yml]
tests:
  - name: a sound installation raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="doppeld"}', values: 1x30 0 1x90}
      - {series: 'doppeld_camera_up{camera="front"}', values: 1x30 0 1x90}
      - {series: doppeld_workers, values: 2x120}
      - {series: doppeld_ready, values: 1x120}
      - {series: 'doppeld_camera_last_frame_timestamp_seconds{camera="front"}', values: 0+60x120}
      - {series: doppeld_store_up, values: 1x120}
      - {series: 'doppeld_destination_up{destination="phone"}', values: 1x30 0 1x90}
      - {series: doppeld_watchlist_people, values: 3x120}
      - {series: doppeld_config_last_reload_successful, values: 1x30 0 1x90}
      - {series: 'doppeld_outbox_oldest_timestamp_seconds{destination="phone"}', values: 0x30 1800 1800 0x90}
      - {series: 'doppeld_alerts_expired_total{destination="phone",reason="age"}', values: 4x120}
      - {series: 'doppeld_frames_total{camera="front",fate="decoded"}', values: 0+900x120}
      - {series: 'doppeld_frames_total{camera="front",fate="shed"}', values: 0+9x120}
      - {series: 'doppeld_tracks_total{camera="front",outcome="unknown"}', values: 0+1x120}
      - {series: 'doppeld_tracks_total{camera="front",outcome="undetermined",reason="blurred"}', values: 0+1x120}
      - {series: 'doppeld_stage_latency_seconds_bucket{stage="alert",le="1"}', values: 0+1x120}
      - {series: 'doppeld_stage_latency_seconds_bucket{stage="alert",le="+Inf"}', values: 0+1x120}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="doppeld"}', values: 0x120}
      - {series: 'doppeld_camera_up{camera="front"}', values: 0x120}
      - {series: 'doppeld_camera_up{camera="back"}', values: 1x120}
      - {series: doppeld_workers, values: 0x120}
      - {series: doppeld_ready, values: 0x120}
      - {series: doppeld_store_up, values: 0x120}
      - {series: 'doppeld_destination_up{destination="phone"}', values: 0x120}
      - {series: doppeld_watchlist_people, values: 0x120}
      - {series: doppeld_config_last_reload_successful, values: 0x120}
      - {series: 'doppeld_outbox_oldest_timestamp_seconds{destination="phone"}', values: 60x120}
      - {series: 'doppeld_alerts_expired_total{destination="phone",reason="age"}', values: 0x100 1x20}
      - {series: 'doppeld_frames_total{camera="front",fate="decoded"}', values: 0+900x120}
      - {series: 'doppeld_frames_total{camera="front",fate="shed"}', values: 0+200x120}
      - {series: 'doppeld_tracks_total{camera="front",outcome="unknown"}', values: 0+1x120}
      - {series: 'doppeld_tracks_total{camera="front",outcome="undetermined",reason="blurred"}', values: 0+9x120}
      - {series: 'doppeld_stage_latency_seconds_bucket{stage="alert",le="3"}', values: 0x120}
      - {series: 'doppeld_stage_latency_seconds_bucket{stage="alert",le="10"}', values: 0+1x120}
      - {series: 'doppeld_stage_latency_seconds_bucket{stage="alert",le="+Inf"}', values: 0+1x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="DoppeldDown"}', value: 1}
          - {labels: '{alertname="DoppeldCameraBlind"}', value: 1}
          - {labels: '{alertname="DoppeldNoCamera"}', value: 1}
          - {labels: '{alertname="DoppeldNoWorker"}', value: 1}
          - {labels: '{alertname="DoppeldStoreFailing"}', value: 1}
          - {labels: '{alertname="DoppeldDestinationDown"}', value: 1}
          - {labels: '{alertname="DoppeldAlertsHeldUp"}', value: 1}
          - {labels: '{alertname="DoppeldAlertsLost"}', value: 1}
          - {labels: '{alertname="DoppeldOverloaded"}', value: 1}
          - {labels: '{alertname="DoppeldSlowToAlert"}', value: 1}
          - {labels: '{alertname="DoppeldMostlyUndetermined"}', value: 1}
          - {labels: '{alertname="DoppeldWatchlistEmpty"}', value: 1}
          - {labels: '{alertname="DoppeldReloadFailed"}', value: 1}
    alert_rule_test:
      - alertname: DoppeldCameraBlind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {camera: front, severity: critical}
            exp_annotations:
              summary: Camera front shows nothing usable. The console and `doppeld doctor` say why.

  - name: a target that nobody scrapes is not taken for a quiet one
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="DoppeldDown"}', value: 1}]
