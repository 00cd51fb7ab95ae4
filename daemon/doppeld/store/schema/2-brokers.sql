-- The MQTT brokers that were sent people's names to retain, by HOST:PORT, until those are taken off again.
CREATE TABLE mqtt_brokers (
    address TEXT NOT NULL,
    destination TEXT NOT NULL,
    used_at REAL NOT NULL,
    PRIMARY KEY (address, destination)
) STRICT;
