-- A store of the first format. Never edit this: it stands for the stores that users have.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE calls (
	incident_id CHAR(32) NOT NULL,
	vehicle_id INTEGER NOT NULL,
	raised_s DOUBLE NOT NULL,
	due_s DOUBLE,
	attempts INTEGER NOT NULL,
	PRIMARY KEY (incident_id, vehicle_id),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "calls" VALUES('00000000000000000000000000000001',1,1800000000.0,1800000000.0,0);
CREATE TABLE depot (
	id CHAR(32) NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "depot" VALUES('9875135e5e68484ca8e566fb4cb4590f');
CREATE TABLE events (
	vehicle_id INTEGER NOT NULL,
	id CHAR(32) NOT NULL,
	incident_id CHAR(32),
	at_s DOUBLE NOT NULL,
	received_s DOUBLE NOT NULL,
	type TEXT NOT NULL,
	fields TEXT NOT NULL,
	PRIMARY KEY (vehicle_id, id),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "events" VALUES(1,'1f2e4da07551447fbb3d7a559b0f1b35',NULL,1800000000.0,1800000000.0,'door','{"schema":1,"id":"1f2e4da0-7551-447f-bb3d-7a559b0f1b35","type":"door","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null,"stream_id":"8267ee21-4d99-437f-92b0-f74461250ee8","seq":2,"door":"rear","boardings":2,"alightings":1,"total_boardings":20,"total_alightings":10}');
INSERT INTO "events" VALUES(1,'1e4fb7b390c441069f5ec282bf3d31f0','00000000000000000000000000000001',1800000000.0,1800000000.0,'incident','{"schema":1,"id":"1e4fb7b3-90c4-4106-9f5e-c282bf3d31f0","type":"incident","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null,"stream_id":"8267ee21-4d99-437f-92b0-f74461250ee8","seq":3,"incident_id":"00000000-0000-0000-0000-000000000001","kind":"fall","phase":"start","severity":"critical","camera":"cabin","counts":{"sitting":3,"standing":1,"lying":0,"unknown":0,"total":4},"signals":{}}');
INSERT INTO "events" VALUES(1,'1248eb89115f4213abc937b71f9c436b','00000000000000000000000000000001',1800000000.0,1800000000.0,'caption','{"schema":1,"id":"1248eb89-115f-4213-abc9-37b71f9c436b","type":"caption","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null,"stream_id":"8267ee21-4d99-437f-92b0-f74461250ee8","seq":4,"incident_id":"00000000-0000-0000-0000-000000000001","trigger":"fall","camera":"cabin","model":"tiny","text":"Someone is on the floor."}');
CREATE TABLE incidents (
	incident_id CHAR(32) NOT NULL,
	vehicle_id INTEGER NOT NULL,
	alert BOOLEAN NOT NULL,
	at_s DOUBLE NOT NULL,
	received_s DOUBLE NOT NULL,
	ended_s DOUBLE,
	acknowledged_s DOUBLE,
	kind TEXT NOT NULL,
	severity TEXT NOT NULL,
	scene TEXT NOT NULL,
	PRIMARY KEY (incident_id, vehicle_id),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "incidents" VALUES('00000000000000000000000000000001',1,1,1800000000.0,1800000000.0,NULL,NULL,'fall','critical','{"camera":"cabin","counts":{"sitting":3,"standing":1,"lying":0,"unknown":0,"total":4},"signals":{},"location":null,"caption":{"text":"Someone is on the floor.","error":null,"model":"tiny"},"end_reason":null}');
CREATE TABLE loads (
	vehicle_id INTEGER NOT NULL,
	at_ms BIGINT NOT NULL,
	seq BIGINT NOT NULL,
	sitting INTEGER,
	standing INTEGER,
	total INTEGER,
	PRIMARY KEY (vehicle_id, at_ms, seq)
)
 WITHOUT ROWID

;
INSERT INTO "loads" VALUES(1,1800000000000,1,3,1,4);
INSERT INTO "loads" VALUES(1,1800000000000,6,7,1,8);
CREATE TABLE sessions (
	number INTEGER NOT NULL,
	holder CHAR(32) NOT NULL,
	renewed_s DOUBLE NOT NULL,
	PRIMARY KEY (number)
);
CREATE TABLE set_aside (
	digest TEXT NOT NULL,
	received_s DOUBLE NOT NULL,
	topic TEXT NOT NULL,
	reason TEXT NOT NULL,
	detail TEXT NOT NULL,
	excerpt TEXT NOT NULL,
	PRIMARY KEY (digest)
);
CREATE TABLE vehicles (
	id INTEGER NOT NULL,
	fleet TEXT NOT NULL,
	vehicle TEXT NOT NULL,
	heard_s DOUBLE,
	counted_s DOUBLE,
	missing DOUBLE,
	lat DOUBLE,
	lon DOUBLE,
	in_service BOOLEAN,
	troubled BOOLEAN,
	sitting INTEGER,
	standing INTEGER,
	total INTEGER,
	places INTEGER,
	goodbye TEXT,
	status TEXT,
	state TEXT,
	PRIMARY KEY (id),
	CONSTRAINT vehicles_name UNIQUE (fleet, vehicle)
);
INSERT INTO "vehicles" VALUES(1,'city','bus-1',1800000000.0,1800000000.0,1.0,NULL,NULL,NULL,0,7,1,8,NULL,NULL,'MANY_SEATS_AVAILABLE','{"streams":{"8267ee21-4d99-437f-92b0-f74461250ee8":{"received":{"runs":[[1,4],[6,6]],"written_off":0},"last_at_s":1800000000.0,"clock_error_s":null,"occupancy":{"at_s":1800000000.0,"fields":{"schema":1,"id":"f9350079-8bb6-41d8-866b-3101ef5a4407","type":"occupancy","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null,"stream_id":"8267ee21-4d99-437f-92b0-f74461250ee8","seq":6,"sitting":7,"standing":1,"lying":0,"unknown":0,"total":8,"quality":"good","reasons":[],"status":"MANY_SEATS_AVAILABLE","seats_taken":[],"cameras":{"cabin":{"sitting":7,"standing":1,"lying":0,"unknown":0,"total":8}}},"problems":[]},"occupancy_seq":6}},"health":{"at_s":1800000000.0,"fields":{"schema":1,"id":"02151eb2-2050-4280-add1-2a8a8b61e0a7","type":"health","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null},"problems":[]},"status":{"at_s":1800000000.0,"fields":{"schema":1,"id":"49b24277-31c5-447b-b075-18a064889fe5","type":"status","time":"2027-01-15T08:00:00.000Z","clock_synced":true,"fleet":"city","vehicle":"bus-1","location":null,"state":"online"},"problems":[]},"heard_s":1800000000.0}');
CREATE INDEX events_of_vehicle ON events (vehicle_id, at_s);
CREATE INDEX events_of_incident ON events (incident_id);
CREATE INDEX events_by_time ON events (at_s);
CREATE INDEX incidents_of_vehicle ON incidents (vehicle_id, at_s);
CREATE INDEX incidents_by_time ON incidents (at_s);
CREATE INDEX incidents_not_ended ON incidents (ended_s);
CREATE INDEX incidents_not_acknowledged ON incidents (severity, acknowledged_s);
CREATE INDEX calls_due ON calls (due_s);
CREATE INDEX set_aside_by_time ON set_aside (received_s);
COMMIT;
