-- Commit 20b578c wrote this: two imported rides, and a ride check.
BEGIN TRANSACTION;
CREATE TABLE agency_reports (
	vehicle_id INTEGER NOT NULL, 
	at_s DOUBLE NOT NULL, 
	trip_id TEXT, 
	lat DOUBLE, 
	lon DOUBLE, 
	PRIMARY KEY (vehicle_id, at_s), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
)
 WITHOUT ROWID

;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('3');
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	at_s DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	case_id CHAR(32), 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1800000001.0,'(token)','import','city (imported)/bus-1: 8 events',NULL);
INSERT INTO "audit" VALUES(2,1800000001.0,'(token)','import','city (imported)/bus-1: 8 events',NULL);
INSERT INTO "audit" VALUES(3,1800000006.0,'(token)','add_ride_check','dcdfb11c668866d9: 2 stops',NULL);
CREATE TABLE calls (
	incident_id CHAR(32) NOT NULL, 
	vehicle_id INTEGER NOT NULL, 
	raised_s DOUBLE NOT NULL, 
	due_s DOUBLE, 
	attempts INTEGER NOT NULL, 
	PRIMARY KEY (incident_id, vehicle_id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
CREATE TABLE cases (
	id CHAR(32) NOT NULL, 
	vehicle_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	at_s DOUBLE NOT NULL, 
	owner TEXT, 
	outcome TEXT, 
	held BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
CREATE TABLE checked_stops (
	fleet TEXT NOT NULL, 
	vehicle TEXT NOT NULL, 
	arrival_s DOUBLE NOT NULL, 
	position INTEGER NOT NULL, 
	door TEXT NOT NULL, 
	check_id TEXT NOT NULL, 
	true_boardings INTEGER NOT NULL, 
	true_alightings INTEGER NOT NULL, 
	boardings INTEGER NOT NULL, 
	alightings INTEGER NOT NULL, 
	PRIMARY KEY (fleet, vehicle, arrival_s, position, door)
);
INSERT INTO "checked_stops" VALUES('city (imported)','bus-1',1799969360.0,1,'','dcdfb11c668866d9',3,0,2,0);
INSERT INTO "checked_stops" VALUES('city (imported)','bus-1',1799969595.0,3,'','dcdfb11c668866d9',0,2,0,2);
CREATE TABLE depot (
	id CHAR(32) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "depot" VALUES('6952035464624230955ba946d19ebd5a');
CREATE TABLE door_days (
	vehicle_id INTEGER NOT NULL, 
	service_date TEXT NOT NULL, 
	door TEXT NOT NULL, 
	cycles INTEGER NOT NULL, 
	boardings INTEGER NOT NULL, 
	alightings INTEGER NOT NULL, 
	doubtful INTEGER NOT NULL, 
	longest_zeros INTEGER NOT NULL, 
	PRIMARY KEY (vehicle_id, service_date, door), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "door_days" VALUES(1,'2027-01-14','rear',2,2,2,0,0);
INSERT INTO "door_days" VALUES(1,'2027-01-15','rear',2,0,0,2,2);
CREATE TABLE events (
	vehicle_id INTEGER NOT NULL, 
	id CHAR(32) NOT NULL, 
	incident_id CHAR(32), 
	at_s DOUBLE NOT NULL, 
	received_s DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	fields TEXT NOT NULL, fleet TEXT, run_id CHAR(32), time_uncertain BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (vehicle_id, id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "events" VALUES(1,'f7a55534adbf45658fad2a9a89a47857',NULL,1799969390.0,1800000001.0,'door','{"schema":1,"id":"f7a55534-adbf-4565-8fad-2a9a89a47857","type":"door","time":"2027-01-14T23:29:50.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.0},"stream_id":"405db77a-96cb-5dbe-b910-1ce1e2e99ae6","seq":2,"door":"rear","boardings":2,"alightings":0,"total_boardings":20,"total_alightings":10,"opened":"2027-01-14T23:29:25.000Z","closed":"2027-01-14T23:29:48.000Z","stop_location":{"lat":60.0,"lon":10.0},"quality":"good","reasons":[],"media_time_s":30.0}','city (imported)',NULL,0);
INSERT INTO "events" VALUES(1,'b2b799863f004514a4c5680a30a1c864',NULL,1799969630.0,1800000001.0,'door','{"schema":1,"id":"b2b79986-3f00-4514-a4c5-680a30a1c864","type":"door","time":"2027-01-14T23:33:50.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.014389265607857},"stream_id":"405db77a-96cb-5dbe-b910-1ce1e2e99ae6","seq":7,"door":"rear","boardings":0,"alightings":2,"total_boardings":20,"total_alightings":10,"opened":"2027-01-14T23:33:25.000Z","closed":"2027-01-14T23:33:48.000Z","stop_location":{"lat":60.0,"lon":10.014389265607857},"quality":"good","reasons":[],"media_time_s":270.0}','city (imported)',NULL,0);
INSERT INTO "events" VALUES(1,'a61f9216ca6d4d1983507d1cde316461',NULL,1799992910.0,1800000001.0,'door','{"schema":1,"id":"a61f9216-ca6d-4d19-8350-7d1cde316461","type":"door","time":"2027-01-15T06:01:50.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.007194632803929},"stream_id":"4a91ae5c-6d90-5808-9af6-9425ad18f5dd","seq":4,"door":"rear","boardings":0,"alightings":0,"total_boardings":20,"total_alightings":10,"opened":"2027-01-15T06:01:25.000Z","closed":"2027-01-15T06:01:48.000Z","stop_location":{"lat":60.0,"lon":10.007194632803929},"quality":"none","reasons":[],"media_time_s":150.0}','city (imported)',NULL,0);
INSERT INTO "events" VALUES(1,'41303b80309f4e52a0275cd63563d0fc',NULL,1799993030.0,1800000001.0,'door','{"schema":1,"id":"41303b80-309f-4e52-a027-5cd63563d0fc","type":"door","time":"2027-01-15T06:03:50.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.014389265607857},"stream_id":"4a91ae5c-6d90-5808-9af6-9425ad18f5dd","seq":7,"door":"rear","boardings":0,"alightings":0,"total_boardings":20,"total_alightings":10,"opened":"2027-01-15T06:03:25.000Z","closed":"2027-01-15T06:03:48.000Z","stop_location":{"lat":60.0,"lon":10.014389265607857},"quality":"none","reasons":[],"media_time_s":270.0}','city (imported)',NULL,0);
CREATE TABLE feed_keys (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	created_s DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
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
	scene TEXT NOT NULL, case_id CHAR(32), acknowledged_by TEXT, vehicle_clock_s DOUBLE, stream_id CHAR(32), time_uncertain BOOLEAN DEFAULT 0 NOT NULL, follow_up BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (incident_id, vehicle_id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
CREATE TABLE loads (
	vehicle_id INTEGER NOT NULL, 
	at_ms BIGINT NOT NULL, 
	seq BIGINT NOT NULL, 
	sitting INTEGER, 
	standing INTEGER, 
	total INTEGER, speed_mps DOUBLE, run_id CHAR(32), lat DOUBLE, lon DOUBLE, good BOOLEAN, doors_open BOOLEAN, doors TEXT, in_service BOOLEAN, trip_id TEXT, 
	PRIMARY KEY (vehicle_id, at_ms, seq)
)
 WITHOUT ROWID

;
INSERT INTO "loads" VALUES(1,1799969360000,1,NULL,NULL,NULL,NULL,NULL,60.0,10.0,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799969400000,3,NULL,NULL,NULL,NULL,NULL,60.0,10.0,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799969480000,4,NULL,NULL,NULL,NULL,NULL,60.0,1.00071946328039285134e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799969520000,5,NULL,NULL,NULL,NULL,NULL,60.0,1.00071946328039285134e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799969600000,6,NULL,NULL,NULL,NULL,NULL,60.0,1.00143892656078570269e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799969640000,8,NULL,NULL,NULL,NULL,NULL,60.0,1.00143892656078570269e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799992760000,1,NULL,NULL,NULL,NULL,NULL,60.0,10.0,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799992800000,2,NULL,NULL,NULL,NULL,NULL,60.0,10.0,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799992880000,3,NULL,NULL,NULL,NULL,NULL,60.0,1.00071946328039285134e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799992920000,5,NULL,NULL,NULL,NULL,NULL,60.0,1.00071946328039285134e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799993000000,6,NULL,NULL,NULL,NULL,NULL,60.0,1.00143892656078570269e+01,0,NULL,'good',NULL,NULL);
INSERT INTO "loads" VALUES(1,1799993040000,8,NULL,NULL,NULL,NULL,NULL,60.0,1.00143892656078570269e+01,0,NULL,'good',NULL,NULL);
CREATE TABLE matching (
	vehicle_id INTEGER NOT NULL, 
	due_s DOUBLE NOT NULL, 
	since_s DOUBLE, 
	taken_s DOUBLE, 
	lease CHAR(32), 
	agency_id TEXT, 
	trip TEXT, 
	trip_s DOUBLE, 
	door_load INTEGER, 
	door_load_s DOUBLE, 
	PRIMARY KEY (vehicle_id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "matching" VALUES(1,1800000011.0,NULL,NULL,NULL,NULL,NULL,NULL,0,1799993028.0);
CREATE TABLE media (
	id CHAR(32) NOT NULL, 
	vehicle_id INTEGER NOT NULL, 
	incident_id CHAR(32) NOT NULL, 
	kind TEXT NOT NULL, 
	camera TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	size_bytes INTEGER NOT NULL, 
	received_bytes INTEGER NOT NULL, 
	offered_s DOUBLE NOT NULL, 
	over_budget BOOLEAN NOT NULL, 
	taken_s DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
CREATE TABLE media_parts (
	media_id CHAR(32) NOT NULL, 
	start_byte INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (media_id, start_byte), 
	FOREIGN KEY(media_id) REFERENCES media (id)
);
CREATE TABLE media_requests (
	vehicle_id INTEGER NOT NULL, 
	incident_id CHAR(32) NOT NULL, 
	kind TEXT NOT NULL, 
	id CHAR(32) NOT NULL, 
	asked_s DOUBLE NOT NULL, 
	due_s DOUBLE, 
	error TEXT, 
	PRIMARY KEY (vehicle_id, incident_id, kind), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
CREATE TABLE notes (
	case_id CHAR(32) NOT NULL, 
	id CHAR(32) NOT NULL, 
	at_s DOUBLE NOT NULL, 
	author TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (case_id, id), 
	FOREIGN KEY(case_id) REFERENCES cases (id)
);
CREATE TABLE runs (
	id CHAR(32) NOT NULL, 
	vehicle_id INTEGER NOT NULL, 
	started_s DOUBLE NOT NULL, 
	elapsed_s DOUBLE NOT NULL, 
	basis INTEGER NOT NULL, 
	PRIMARY KEY (id, vehicle_id), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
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
CREATE TABLE sign_ins (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	expires_s DOUBLE NOT NULL, 
	PRIMARY KEY (digest), 
	FOREIGN KEY(name) REFERENCES users (name)
);
CREATE TABLE stop_visits (
	vehicle_id INTEGER NOT NULL, 
	started_s DOUBLE NOT NULL, 
	position INTEGER NOT NULL, 
	service_date TEXT NOT NULL, 
	arrival_s DOUBLE NOT NULL, 
	departure_s DOUBLE NOT NULL, 
	stored_s DOUBLE NOT NULL, 
	interpolated BOOLEAN NOT NULL, 
	at_terminus BOOLEAN NOT NULL, 
	quality TEXT NOT NULL, 
	reasons TEXT NOT NULL, 
	cycles TEXT NOT NULL, 
	stop_id TEXT, 
	stop_name TEXT, 
	stop_sequence INTEGER, 
	lat DOUBLE, 
	lon DOUBLE, 
	due_arrival_s DOUBLE, 
	due_departure_s DOUBLE, 
	boardings INTEGER, 
	alightings INTEGER, 
	balanced_boardings INTEGER, 
	balanced_alightings INTEGER, 
	cabin_count INTEGER, 
	load INTEGER, 
	PRIMARY KEY (vehicle_id, started_s, position), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "stop_visits" VALUES(1,1799969405.0,1,'2027-01-14',1799969360.0,1799969405.0,1800000006.0,0,0,'good','[]','[{"id":"f7a55534-adbf-4565-8fad-2a9a89a47857","door":"rear","opened_s":1799969365.0,"closed_s":1799969388.0,"boardings":2,"alightings":0,"quality":"good","reasons":[],"lat":60.0,"lon":10.0,"time_uncertain":false,"part":"both"}]','A','Stop A',10,60.0,10.0,1799969400.0,1799969400.0,2,0,2,0,NULL,2);
INSERT INTO "stop_visits" VALUES(1,1799969405.0,2,'2027-01-14',1799969475.0,1799969525.0,1800000006.0,0,0,'good','[]','[]','B','Stop B',20,60.0,1.00071946328039285134e+01,1799969520.0,1799969520.0,0,0,0,0,NULL,2);
INSERT INTO "stop_visits" VALUES(1,1799969405.0,3,'2027-01-14',1799969595.0,1799969628.0,1800000006.0,0,1,'good','[]','[{"id":"b2b79986-3f00-4514-a4c5-680a30a1c864","door":"rear","opened_s":1799969605.0,"closed_s":1799969628.0,"boardings":0,"alightings":2,"quality":"good","reasons":[],"lat":60.0,"lon":10.014389265607857,"time_uncertain":false,"part":"both"}]','C','Stop C',30,60.0,1.00143892656078570269e+01,1799969640.0,1799969640.0,0,2,0,2,NULL,0);
INSERT INTO "stop_visits" VALUES(1,1799992805.0,1,'2027-01-15',1799992760.0,1799992805.0,1800000006.0,0,0,'good','[]','[]','A','Stop A',10,60.0,10.0,1799992800.0,1799992800.0,0,0,NULL,NULL,NULL,0);
INSERT INTO "stop_visits" VALUES(1,1799992805.0,2,'2027-01-15',1799992875.0,1799992925.0,1800000006.0,0,0,'none','["door_doubtful"]','[{"id":"a61f9216-ca6d-4d19-8350-7d1cde316461","door":"rear","opened_s":1799992885.0,"closed_s":1799992908.0,"boardings":0,"alightings":0,"quality":"none","reasons":[],"lat":60.0,"lon":10.007194632803929,"time_uncertain":false,"part":"both"}]','B','Stop B',20,60.0,1.00071946328039285134e+01,1799992920.0,1799992920.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "stop_visits" VALUES(1,1799992805.0,3,'2027-01-15',1799992995.0,1799993028.0,1800000006.0,0,1,'none','["door_doubtful"]','[{"id":"41303b80-309f-4e52-a027-5cd63563d0fc","door":"rear","opened_s":1799993005.0,"closed_s":1799993028.0,"boardings":0,"alightings":0,"quality":"none","reasons":[],"lat":60.0,"lon":10.014389265607857,"time_uncertain":false,"part":"both"}]','C','Stop C',30,60.0,1.00143892656078570269e+01,1799993040.0,1799993040.0,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE timetables (
	digest TEXT NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	adopted_s DOUBLE NOT NULL, 
	zone TEXT NOT NULL, 
	first_day TEXT NOT NULL, 
	last_day TEXT NOT NULL, 
	routes INTEGER NOT NULL, 
	trips INTEGER NOT NULL, 
	stops INTEGER NOT NULL, 
	map TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "timetables" VALUES('88ce0701c1fcb45b',0,1800000001.0,'Europe/Oslo','2027-01-01','2027-12-31',1,2,8,'{"type":"FeatureCollection","features":[{"type":"Feature","properties":{"id":"r1","name":"1","long_name":"","colour":""},"geometry":{"type":"MultiLineString","coordinates":[[[10.0,60.0],[10.01439,60.0]]]}}]}',X'504B03042D000000080000002100A4B19FAAFFFFFFFFFFFFFFFF0A001400666F726D61742E6E707901001000880000000000000046000000000000009BEC17EA1B10C9C850C650AD9E925A9C5CA46EA5A06E9369A1AEA3A09E965F54529498179F5F94920A12774BCC294E058A17672416A402F91A9A3A0AB50A14012E4606080000504B03042D00000008000000210013A0961DFFFFFFFFFFFFFFFF0C001400636F6E74656E74732E6E707901001000B40200000000000061010000000000009D92C94EC3301086CB95A7887C094853F01EA737BA72619110071445286A5D5A51355592B2A8F4297861C6492D220117126764FFF3FD9E8993CFEBFBABDB87A3CE4B6717CE6C392DC25E107E6C59084138CF8BAAC8D68F7931B34E1F67ABD2A25E2EB28DC5F589D2124E21D807FFBE8E1332DA16F9C69EDF94AB9C4092900B02E4AECA37014E343DA3C030A49090BE4FF45B091AB1586AC10D15318F1D36F0D8A08531294CCCB5D234322A72D8D063C316C69932081AC95864B4C3461E1BB53113E13682211E31EEB0B1C7C62D4CA838124C4BCA622D1D35F1D4A4A16A821B491555F28F062EBDE7F2E0712FACB4619451A37E33A5EE140B863EF7B8E1A41D79B5F67996BD97A497607FC0418004055885CC974559911EE194475DCA70A06D957D6B8C7785D3ECDBD46EAA65BEC65D76FB7D5D6ABD7C5A5404687D934349A83F1996FB911075834D0B6E46C1184E7D9CBB7F0C654C2AB76E62A3A6C0254DD3F40B504B03042D000000080000002100E87935C3FFFFFFFFFFFFFFFF0E00140073746F705F74696D65732E6E707901001000C80000000000000058000000000000009BEC17EA1B10C9C850C650AD9E925A9C5CA46EA5A06E9369A2AEA3A09E965F54529498179F5F94920A12774BCC294E058A17672416A402F91AC63A0A669A3A0AB50A64032E2E06060611209603626436085400F10722D900504B01022D032D000000080000002100A4B19FAA46000000880000000A0000000000000000000000800100000000666F726D61742E6E7079504B01022D032D00000008000000210013A0961D61010000B40200000C0000000000000000000000800182000000636F6E74656E74732E6E7079504B01022D032D000000080000002100E87935C358000000C80000000E000000000000000000000080012102000073746F705F74696D65732E6E7079504B05060000000003000300AE000000B90200000000');
CREATE TABLE trips (
	vehicle_id INTEGER NOT NULL, 
	started_s DOUBLE NOT NULL, 
	ended_s DOUBLE NOT NULL, 
	core_ended_s DOUBLE NOT NULL, 
	timetable TEXT NOT NULL, 
	service_date TEXT NOT NULL, 
	trip_id TEXT NOT NULL, 
	route_id TEXT NOT NULL, 
	route TEXT NOT NULL, 
	headsign TEXT NOT NULL, 
	block_id TEXT NOT NULL, 
	shape_id TEXT NOT NULL, 
	"match" TEXT NOT NULL, 
	due_s DOUBLE NOT NULL, 
	due_end_s DOUBLE NOT NULL, 
	day_start_s DOUBLE NOT NULL, 
	hour INTEGER NOT NULL, 
	uncounted_stops INTEGER NOT NULL, 
	direction_id INTEGER, 
	first_stop_id TEXT, 
	last_stop_id TEXT, 
	boardings INTEGER, 
	alightings INTEGER, 
	peak_load INTEGER, 
	PRIMARY KEY (vehicle_id, started_s), 
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (id)
);
INSERT INTO "trips" VALUES(1,1799969405.0,1799969595.0,1.79996959500004172325e+09,'88ce0701c1fcb45b','2027-01-14','night','r1','1','Stop C','','','positions',1799969400.0,1799969640.0,1799881200.0,0,0,0,'A','C',2,2,2);
INSERT INTO "trips" VALUES(1,1799992805.0,1799992995.0,1.79999299500004172327e+09,'88ce0701c1fcb45b','2027-01-15','day','r1','1','Stop C','','','positions',1799992800.0,1799993040.0,1799967600.0,7,2,0,'A','C',0,0,0);
CREATE TABLE users (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT, 
	PRIMARY KEY (name)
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
	state TEXT, sort_key TEXT, arrived_s DOUBLE, blind_s DOUBLE, stream_id CHAR(32), seats INTEGER, doors_only BOOLEAN, 
	PRIMARY KEY (id), 
	CONSTRAINT vehicles_name UNIQUE (fleet, vehicle)
);
INSERT INTO "vehicles" VALUES(1,'city (imported)','bus-1',1799993040.0,1799993040.0,0.0,60.0,1.00143892656078570269e+01,NULL,0,NULL,NULL,NULL,30,NULL,'NO_DATA_AVAILABLE','{"streams":{"405db77a-96cb-5dbe-b910-1ce1e2e99ae6":{"received":{"runs":[[1,8]],"written_off":0},"last_at_s":1799969640.0,"clock_error_s":null,"occupancy":{"at_s":1799969640.0,"fields":{"schema":1,"id":"749a0df8-67ea-4c09-a88b-303dcc720dfb","type":"occupancy","time":"2027-01-14T23:34:00.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.014389265607857},"stream_id":"405db77a-96cb-5dbe-b910-1ce1e2e99ae6","seq":8,"sitting":null,"standing":null,"lying":null,"unknown":null,"total":null,"quality":"none","reasons":["no_cabin_camera"],"status":"NO_DATA_AVAILABLE","seats_taken":[],"cameras":{"cabin":{"sitting":null,"standing":null,"lying":null,"unknown":null,"total":null}},"doors":{"rear":"good"},"capacity":{"seats":10,"standing_places":20},"media_time_s":280.0},"problems":[]},"occupancy_seq":8},"4a91ae5c-6d90-5808-9af6-9425ad18f5dd":{"received":{"runs":[[1,8]],"written_off":0},"last_at_s":1799993040.0,"clock_error_s":null,"occupancy":{"at_s":1799993040.0,"fields":{"schema":1,"id":"babf1b80-89fc-4f01-b7c5-e30f9fd6c329","type":"occupancy","time":"2027-01-15T06:04:00.000Z","clock_synced":true,"fleet":"city (imported)","vehicle":"bus-1","location":{"lat":60.0,"lon":10.014389265607857},"stream_id":"4a91ae5c-6d90-5808-9af6-9425ad18f5dd","seq":8,"sitting":null,"standing":null,"lying":null,"unknown":null,"total":null,"quality":"none","reasons":["no_cabin_camera"],"status":"NO_DATA_AVAILABLE","seats_taken":[],"cameras":{"cabin":{"sitting":null,"standing":null,"lying":null,"unknown":null,"total":null}},"doors":{"rear":"good"},"capacity":{"seats":10,"standing_places":20},"media_time_s":280.0},"problems":[]},"occupancy_seq":8}},"health":null,"status":null,"heard_s":1799993040.0,"arrived_s":1800000001.0,"blind_s":null,"synced_run":null}','bus-0011',1800000001.0,NULL,'4a91ae5c6d9058089af69425ad18f5dd',10,1);
CREATE INDEX events_of_vehicle ON events (vehicle_id, at_s);
CREATE INDEX events_of_incident ON events (incident_id);
CREATE INDEX events_by_time ON events (at_s);
CREATE INDEX incidents_of_vehicle ON incidents (vehicle_id, at_s);
CREATE INDEX incidents_by_time ON incidents (at_s);
CREATE INDEX incidents_not_ended ON incidents (ended_s);
CREATE INDEX incidents_not_acknowledged ON incidents (severity, acknowledged_s);
CREATE INDEX calls_due ON calls (due_s);
CREATE INDEX set_aside_by_time ON set_aside (received_s);
CREATE INDEX vehicles_in_order ON vehicles (fleet, sort_key, vehicle);
CREATE INDEX runs_of_vehicle ON runs (vehicle_id);
CREATE INDEX events_of_fleet ON events (fleet, at_s);
CREATE INDEX incidents_of_case ON incidents (case_id);
CREATE INDEX cases_of_vehicle ON cases (vehicle_id, at_s);
CREATE INDEX cases_by_time ON cases (at_s);
CREATE INDEX media_of_incident ON media (incident_id);
CREATE INDEX media_of_vehicle ON media (vehicle_id, offered_s);
CREATE INDEX media_requests_due ON media_requests (due_s);
CREATE INDEX audit_of_case ON audit (case_id);
CREATE INDEX audit_by_time ON audit (at_s);
CREATE INDEX trips_of_day ON trips (service_date, route_id);
CREATE INDEX trips_by_time ON trips (started_s);
CREATE INDEX stop_visits_by_time ON stop_visits (arrival_s);
CREATE INDEX stop_visits_of_vehicle ON stop_visits (vehicle_id, arrival_s);
CREATE INDEX stop_visits_of_day ON stop_visits (service_date, vehicle_id, started_s, position);
CREATE INDEX door_days_of_day ON door_days (service_date);
COMMIT;
