-- Where a photo or correction was seen, if it was taken from an event.
ALTER TABLE faces ADD COLUMN camera TEXT;

-- Photos from before version 2, which kept whoever stood beside the person. Each leaves once it has been searched.
CREATE TABLE unscreened_faces (face_id INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE) STRICT;
INSERT INTO unscreened_faces SELECT id FROM faces WHERE negative = 0;
