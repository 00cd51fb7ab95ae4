-- Frigate's events that bear a name. A row holds none, so it can outlive an erasure until Frigate is reached.
CREATE TABLE frigate_labels (
    frigate_id TEXT PRIMARY KEY,
    event_id TEXT REFERENCES events (id) ON DELETE SET NULL,
    is_due INTEGER NOT NULL DEFAULT 1
) STRICT;
CREATE INDEX frigate_labels_by_event ON frigate_labels (event_id);
CREATE INDEX frigate_labels_due ON frigate_labels (frigate_id) WHERE is_due;

CREATE TRIGGER relabel_on_other_event AFTER UPDATE OF event_id ON frigate_labels BEGIN
    UPDATE frigate_labels SET is_due = 1 WHERE frigate_id = NEW.frigate_id;
END;
-- The rated event may be a repeat of the visit's match, for a zone.
CREATE TRIGGER relabel_on_rating AFTER INSERT ON ratings BEGIN
    UPDATE frigate_labels SET is_due = 1 WHERE event_id IN (
        SELECT named.id FROM events AS rated JOIN events AS named USING (person_id, camera, type)
        JOIN frigate_labels ON event_id = named.id
        WHERE rated.id = NEW.event_id AND json_extract(named.body, '$.data.track') = json_extract(rated.body, '$.data.track')
    );
END;
CREATE TRIGGER relabel_on_renaming AFTER UPDATE OF name ON people WHEN NEW.name != OLD.name BEGIN
    UPDATE frigate_labels SET is_due = 1 WHERE event_id IN (SELECT id FROM events WHERE person_id = NEW.id);
END;
