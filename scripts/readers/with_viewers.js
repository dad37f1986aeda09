// What kepler.gl and flowmap.gl find in their exports, as JSON.
import { readFileSync } from "node:fs";
import { LocalFlowmapDataProvider, parseTime } from "@flowmap.gl/data";
import { isTripGeoJsonField, parseTripGeoJsonTimestamp } from "@kepler.gl/layers/dist/trip-layer/trip-utils";
import { processGeojson } from "@kepler.gl/processors";
import { createDataContainer } from "@kepler.gl/utils";
import { csvParse } from "d3-dsv";

const [kepler, flowmap] = process.argv.slice(2);
const text = (folder, name) => readFileSync(`${folder}/${name}`, "utf8");

const { fields, rows } = processGeojson(JSON.parse(text(kepler, "trips.geojson")));
const field = { ...fields[0], valueAccessor: ({ index }, table) => (table ? table.valueAt(index, 0) : rows[index][0]) };
const { dataToTimeStamp, animationDomain } = parseTripGeoJsonTimestamp(rows.map(([feature]) => feature));

const selectors = new LocalFlowmapDataProvider({
  getLocationId: (place) => place.id, getLocationLat: (place) => +place.lat, getLocationLon: (place) => +place.lon,
  getFlowOriginId: (flow) => flow.origin, getFlowDestId: (flow) => flow.dest, getFlowMagnitude: (flow) => +flow.count,
  getFlowTime: (flow) => parseTime(flow.time),
}).getSelectors();
const asked = [{ settings: {} }, { locations: csvParse(text(flowmap, "locations.csv")), flows: csvParse(text(flowmap, "flows.csv")) }];

console.log(JSON.stringify({
  "kepler is trips": +isTripGeoJsonField(createDataContainer(rows, { fields }), field),
  "kepler trips": dataToTimeStamp.filter((times) => times.length >= 3 && times.every(Number.isFinite)).length,
  "kepler days": (animationDomain[1] - animationDomain[0]) / 86400e3,
  "flowmap trips": selectors.getSortedFlowsForKnownLocations(...asked).reduce((sum, flow) => sum + +flow.count, 0),
  "flowmap is hourly": +(selectors.getTimeGranularityKey(...asked) === "HOUR"),
}));
