"""Someone is in a vehicle that is out of service."""

from collections.abc import Iterator

from pipeline.cabin.incidents.rule import Answer, Cabin, Kind, decide, passengers


def rule(cabin: Cabin) -> Iterator[Answer]:
    total = cabin.occupancy.total
    is_empty = total == 0 and cabin.occupancy.quality == "good"
    # A parked vehicle says nothing new, so after a restart a retained message is all there is.
    is_out_of_service = cabin.signals.reported(cabin.now_s).in_service is False
    verdict = decide(is_out_of_service and bool(total), is_known=bool(cabin.in_service) or is_empty)
    yield Answer(verdict, what=f"The vehicle is out of service with {passengers(total)} on board")


# The last passengers need time to leave, and a sleeper is seen only now and then.
KIND = Kind("critical", rule, after_s=20, hold_off_s=30, gap_s=10)
