"""Incidents, silences and acknowledgements, and the webhook calls that they cause."""

from uuid import UUID, uuid5

from sqlalchemy import Connection, exists, select, update

from fleet.incidents import SILENT, Incident, silence
from fleet.store.database import insert
from fleet.store.roster import IN_SERVICE
from fleet.store.tables import calls, incidents, vehicles
from fleet.vehicles import STALE_AFTER_S, Vehicle

SILENCE_IS_NEWS_S = 3_600  # A first start learns of every parked bus from retained messages. Spare the room.
SILENCES_AT_ONCE = 200  # When a whole network fails, storing events must still get its turn.
SILENCE_NAMESPACE = UUID("0b9d6f0e-52c7-4a55-9d0b-6a1f0c3e8f21")


def record(
    connection: Connection, vehicle_id: int, incident_id: UUID, incident: Incident, webhook: bool
) -> None:
    """Add or update an incident. An alert is queued for the webhook once, however often it is updated."""
    key = {"vehicle_id": vehicle_id, "incident_id": incident_id}
    values = vars(incident) | {"scene": incident.scene.model_dump_json()}
    upsert = insert(connection, incidents).values(key | values)
    connection.execute(upsert.on_conflict_do_update(index_elements=list(key), set_=values))
    if webhook and incident.alert:
        call = key | {"raised_s": incident.received_s, "due_s": incident.received_s, "attempts": 0}
        connection.execute(insert(connection, calls).on_conflict_do_nothing(), call)


def acknowledge(connection: Connection, incident_id: UUID, now_s: float) -> None:
    waiting = (incidents.c.incident_id == incident_id) & incidents.c.acknowledged_s.is_(None)
    connection.execute(update(incidents).where(waiting).values(acknowledged_s=now_s))


def raise_silences(connection: Connection, now_s: float, webhook: bool) -> None:
    raised = exists().where(
        incidents.c.vehicle_id == vehicles.c.id,
        incidents.c.at_s == vehicles.c.heard_s,
        incidents.c.kind == SILENT,
    )
    quiet = vehicles.c.heard_s.between(now_s - SILENCE_IS_NEWS_S, now_s - STALE_AFTER_S)
    query = select(*vehicles.c["id", "fleet", "vehicle", "heard_s", "state"]).where(
        quiet, IN_SERVICE, ~raised
    )
    for row in connection.execute(query.order_by(vehicles.c.id).limit(SILENCES_AT_ONCE)).all():
        last = Vehicle.model_validate_json(row.state).occupancy
        # Every collector that notices this silence gives it the same id.
        incident_id = uuid5(SILENCE_NAMESPACE, f"{row.fleet}/{row.vehicle}/{row.heard_s}")
        incident = silence(last.fields if last else None, row.heard_s, now_s)
        record(connection, row.id, incident_id, incident, webhook)


def end_silences(connection: Connection) -> None:
    heard_s = select(vehicles.c.heard_s).where(vehicles.c.id == incidents.c.vehicle_id).scalar_subquery()
    over = (incidents.c.kind == SILENT) & incidents.c.ended_s.is_(None) & (heard_s > incidents.c.at_s)
    connection.execute(update(incidents).where(over).values(ended_s=heard_s))
