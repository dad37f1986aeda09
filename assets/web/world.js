// Every catalogue city, sized by population.
import { legendRow, load, rough } from "./common.js";

const FILL = [11, 106, 162];
const radius = (population) => 0.7 + Math.sqrt(population) / 700;

export async function world(scene) {
  const { cities, countries } = await load(`${scene.api}/world`, "json");
  const data = cities.filter(([, , code, , , population]) => population >= scene.least && (scene.countries?.includes(code) ?? true));
  const found = cities.filter(([id]) => id === scene.found);
  const dot = (population) => ({ width: `${2 * radius(population)}px`, height: `${2 * radius(population)}px`, margin: `2px ${9 - radius(population)}px`, borderRadius: "50%", background: `rgb(${FILL})` });
  const shared = { getPosition: (city) => [city[3], city[4]], getRadius: (city) => radius(city[5]), radiusUnits: "pixels", lineWidthUnits: "pixels" };
  return {
    legend: [2e7, 5e6, 5e5].map((population) => legendRow(rough(population), dot(population))),
    layers({ zoom }) {
      const radiusScale = 1.25 ** (Math.min(zoom, 7) - 1);
      return [
        new deck.ScatterplotLayer({ id: "cities", data, ...shared, radiusScale, getFillColor: [...FILL, 150], stroked: zoom > 2.5, getLineColor: [255, 255, 255], pickable: true }),
        new deck.ScatterplotLayer({ id: "found", data: found, ...shared, radiusScale, radiusMinPixels: 7, getFillColor: [230, 159, 0], pickable: true }),
      ];
    },
    describe: ({ object: [, name, code, , , population, partOf] }) =>
      `${name}\n${partOf ? `Part of ${partOf}, ` : ""}${countries[code]}\nAbout ${rough(population)} people (estimated)\nClick to open`,
    pick: (info) => info.object?.[0],
  };
}
