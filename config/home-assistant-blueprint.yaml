blueprint:
  name: doppeld phone notification
  description: Sends doppeld's alerts to a phone that has the companion app, with the snapshot.
  domain: automation
  homeassistant:
    min_version: 2024.3.0
  input:
    sources:
      name: Cameras
      description: Each camera's "Face" entity. Add doppeld's own "Event" entity for tests, faults and unwatched time.
      selector:
        entity:
          multiple: true
          filter: {integration: mqtt, domain: event}
    phone:
      name: Phone
      selector:
        device:
          filter: {integration: mobile_app}
    kinds:
      name: Kinds of event
      description: Only those that a rule in doppeld.toml sends to the broker can arrive.
      default: [match, possible, unknown, camera.down, camera.up, unwatched, degraded, recovered, test]
      selector:
        select:
          multiple: true
          options: [match, possible, unknown, undetermined, camera.down, camera.up, unwatched, degraded, recovered, test]

mode: parallel
max: 100

variables:
  phone: !input phone
  kinds: !input kinds

trigger:
  # An entity that returns from "unavailable" shows its last event again.
  - platform: state
    entity_id: !input sources
    not_from: [unavailable]
    not_to: [unavailable, unknown]

condition:
  - "{{ trigger.from_state is not none and trigger.to_state is not none }}"
  - "{{ trigger.to_state.attributes.event_type in kinds }}"

action:
  - service: "notify.{{ ('mobile_app_' ~ device_attr(phone, 'name')) | slugify }}"
    data:
      title: doppeld
      # Android reads the message as HTML, and Apple's devices do not.
      message: >-
        {% set alert = trigger.to_state.attributes %}
        {{- alert.message if device_attr(phone, 'manufacturer') == 'Apple' else alert.message | e -}}
        , {{ as_timestamp(alert.time) | timestamp_custom('%a %H:%M') }}
      # With its id as the tag, an alert that is delivered twice shows once.
      data: >-
        {% set alert = trigger.to_state.attributes %}
        {% set image = device_entities(device_id(trigger.entity_id)) | select('match', 'image[.]') | list %}
        {{ dict(tag=alert.id, ttl=0, priority='high',
                **({'image': '/api/image_proxy/' ~ image[0]} if alert.snapshot and image else {})) }}
