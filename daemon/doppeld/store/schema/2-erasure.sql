-- Entries for erased.txt, committed with the erasure itself. They wait here until the file has them.
CREATE TABLE unwritten_erasures (entry TEXT NOT NULL) STRICT;

-- A home that has never run knows the time only from when it was last used. A first run must not trust a leap either.
INSERT OR IGNORE INTO settings
SELECT 'expiry_clock', json_array(ifnull(max(happened_at), CAST(strftime('%s') AS REAL)), 0) FROM audit;

DELETE FROM settings WHERE name = 'rebuilt_at';
