// The lists beside a flow map: its largest job centres and flows, or where one place's people go and come from.
import { element, rough } from "./common.js";

const ROWS = 7;
const percent = (share) => `${share < 0.095 ? (100 * share).toFixed(1) : Math.round(100 * share)}%`;

function km([lon, lat], [otherLon, otherLat]) {
  const length = 111.2 * Math.hypot((lon - otherLon) * Math.cos((lat * Math.PI) / 180), lat - otherLat);
  return `${length.toFixed(length < 9.5 ? 1 : 0)} km`;
}

function list(title, rows) {
  const row = ([name, figures, onclick]) => element("button", { onclick, title: name }, element("span", {}, name), ...figures.map((figure) => element("small", {}, figure)));
  return rows.length ? [element("h4", {}, title), ...rows.slice(0, ROWS).map(row)] : [];
}

export function flowPanel(scene, { places, flows }, chosen, inView, choose) {
  if (!chosen) {
    const centres = places.filter((place) => place.jobs > 0 && inView(place)).sort((one, other) => other.jobs - one.jobs);
    const largest = flows.filter(({ from, to }) => inView(from) && inView(to)).slice(0, ROWS);
    const none = scene.filtered ? "Nobody fits the filter." : scene.trips ? "Nobody travels then." : "Nobody in this run has a workplace.";
    return [
      ...list("Most jobs in view", centres.map((place) => [place.name, [rough(place.jobs)], () => choose(place)])),
      ...list("Largest flows", largest.map(({ from, to, volume }) => [`${from.name} → ${to.name}`, [rough(volume)], () => choose(to)])),
      element("p", {}, places.some((place) => place.leaving) ? "Choose a place for its flows. Zoom in for smaller ones." : none),
    ];
  }
  const side = (end, other, total) => {
    const some = flows.filter((flow) => flow[end] === chosen).slice(0, ROWS).map((flow) => [flow[other], flow.volume]);
    const all = [...some, [chosen, chosen.within]].filter(([, volume]) => volume).sort((one, another) => another[1] - one[1]);
    return all.map(([place, volume]) => (place === chosen ? ["Within it", [percent(volume / total), ""]] : [place.name, [percent(volume / total), km(place.position, chosen.position)], () => choose(place)]));
  };
  return [
    element("h3", {}, chosen.name, element("button", { ariaLabel: "Show all places", title: "Show all places", onclick: () => choose() }, "×")),
    element("p", {}, `${rough(chosen.residents)} residents, of whom ${rough(chosen.workers)} work. ${rough(chosen.jobs)} jobs.`),
    ...list(scene.trips ? "Where its trips go" : "Where its workers go", side("from", "to", chosen.leaving)),
    ...list(scene.trips ? "Where trips come from" : "Where its jobs are filled from", side("to", "from", chosen.arriving)),
  ];
}
