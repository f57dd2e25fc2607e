"""The routes as lines on a map."""

from array import array
from collections import Counter
from collections.abc import Container
from contextlib import closing
from itertools import groupby, islice

import numpy as np
import shapely
from pydantic_core import to_json

from fleet.timetable import values
from fleet.timetable.compact import DiskLists
from fleet.timetable.files import Feed
from fleet.timetable.model import Floats, Timetable

LINES_OF_A_ROUTE = 4  # Its busiest variants. The rest add little to a map but size.
TOLERANCE_DEGREES = 1e-4  # About 10 m.
MAP_POINTS = 1_000_000  # Some 20 MB. A country's lines are drawn more coarsely, to stay within this.
MAX_SHAPE_POINTS = 500_000  # A shape with more is drawn from stop to stop.


def route_map(feed: Feed, timetable: Timetable) -> str:
    """GeoJSON with a feature for each route. A trip without a shape is drawn from stop to stop."""
    trips = (
        (trip.route, trip.shape_id, number)
        for number, pattern in enumerate(timetable.patterns)
        for trip in pattern.trips
    )
    drawn = {
        route: [key[1:] for key, _ in Counter(keys).most_common(LINES_OF_A_ROUTE)]
        for route, keys in groupby(trips, key=lambda key: key[0])
    }
    most_points = max(5, MAP_POINTS // sum(map(len, drawn.values())))

    def line(shape_id: str, pattern: int) -> list[list[float]]:
        points = shapes.points(shape_id)
        if points is None:
            points = timetable.degrees[timetable.patterns[pattern].stops, ::-1]
        whole, tolerance = shapely.LineString(points), TOLERANCE_DEGREES
        while len((simple := whole.simplify(tolerance, preserve_topology=False)).coords) > most_points:
            tolerance *= 2
        return shapely.get_coordinates(simple).round(5).tolist()  # type: ignore[no-any-return]

    def feature(route: int) -> bytes:
        geometry = {"type": "MultiLineString", "coordinates": [line(*key) for key in drawn[route]]}
        return to_json(
            {"type": "Feature", "properties": timetable.routes[route]._asdict(), "geometry": geometry}
        )

    with closing(Shapes(feed, {shape_id for keys in drawn.values() for shape_id, _ in keys})) as shapes:
        return f'{{"type":"FeatureCollection","features":[{b",".join(map(feature, drawn)).decode()}]}}'


class Shapes(DiskLists):
    def __init__(self, feed: Feed, wanted: Container[str]) -> None:
        def parse(text: str, lat: str, lon: str, sequence: str) -> tuple[str, tuple[float, ...]]:
            if (shape_id := text.strip()) not in wanted:
                return "", ()
            place = values.degrees(lon, "shape_pt_lon"), values.degrees(lat, "shape_pt_lat")
            return shape_id, (*place, values.whole(sequence, "shape_pt_sequence"))

        super().__init__()
        columns = ["shape_id", "shape_pt_lat", "shape_pt_lon", "shape_pt_sequence"]
        rows = feed.read("shapes.txt", columns, [], parse) if "shapes.txt" in feed else ()
        for shape_id, points in groupby((row for _, row in rows), key=lambda row: row[0]):
            cells = array("d", (cell for _, point in islice(points, MAX_SHAPE_POINTS + 1) for cell in point))
            if shape_id:
                self.append(shape_id, cells.tobytes())

    def points(self, shape_id: str) -> Floats | None:
        """Longitudes and latitudes."""
        cells = array("d")
        for part in self[shape_id]:
            cells.frombytes(part)
            if len(cells) > 3 * MAX_SHAPE_POINTS:
                return None
        rows = np.array(cells).reshape(-1, 3)
        return rows[rows[:, 2].argsort(), :2] if len(rows) > 1 else None
