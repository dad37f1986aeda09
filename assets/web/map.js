// The map component: turns a scene from worldmove_core/portal/widgets/scenes.py into panes, and keeps the view in the address.
import { change } from "./change.js";
import { Clock } from "./clock.js";
import { chosenPlaces, element } from "./common.js";
import { flows } from "./flows.js";
import { heat } from "./heat.js";
import { Pane } from "./pane.js";
import { people } from "./people.js";
import { world } from "./world.js";

const DRAWINGS = { world, flows, heat, people, change };

function numbersIn(name) {
  const numbers = new URLSearchParams(location.search).get(name)?.split(",").map(Number) ?? [];
  return numbers.every(Number.isFinite) ? numbers : [];
}

function savedCamera({ kind, bounds: [, south, , north] }) {
  const [latitude, longitude, zoom] = numbersIn("at");
  const near = kind === "world" || (latitude > south - 3 && latitude < north + 3);
  return near && Math.abs(latitude) < 86 && Math.abs(longitude) < 540 && zoom >= -1.2 && zoom <= 16 ? { longitude, latitude, zoom, moved: true } : undefined;
}

/** Streamlit rewrites the address as its own controls change, so this runs on a timer. */
function remember({ panes, path }) {
  const address = new URL(location);
  const camera = panes[0]?.camera;
  if (camera?.moved) address.searchParams.set("at", [camera.latitude.toFixed(4), camera.longitude.toFixed(4), camera.zoom.toFixed(2)]);
  else if (camera) address.searchParams.delete("at");
  const place = panes[0]?.scene?.place;
  if (chosenPlaces.get(place)) address.searchParams.set("district", chosenPlaces.get(place));
  else if (chosenPlaces.has(place)) address.searchParams.delete("district");
  const clocks = panes.map((pane) => pane.clock).filter(Boolean);
  if (clocks.some((clock) => clock.touched) && !clocks.some((clock) => clock.playing)) {
    address.searchParams.set("t", clocks.map((clock) => +clock.moment.toFixed(1)));
  }
  if (address.pathname === path && address.href !== location.href) history.replaceState(history.state, "", address);
}

/** A map reaches down to the foot of the window, leaving room for what the scene puts `below` it. */
function fill({ root, panes, below }) {
  const scrolled = document.querySelector('[data-testid="stMain"]')?.scrollTop ?? 0;
  const room = innerHeight - root.getBoundingClientRect().top - scrolled - 8 - below;
  const stacked = innerWidth <= 640 ? panes.length : 1;
  root.style.setProperty("--height", `${Math.max(Math.round(room / Math.max(stacked, 1)), 320)}px`);
}

/** On the world page, Enter in the search box opens its top match. */
function onEnter(map, { key, target, isComposing }) {
  if (key === "Enter" && !isComposing && target.closest?.(".st-key-q") && target.value.trim()) map.pick(target.value);
}

function setClock(pane, scene, index) {
  const start = scene.clocks?.[index];
  if (start === undefined || pane.clock?.daily !== scene.daily) pane.stopClock();
  if (start === undefined) return;
  pane.clock ??= new Clock(Math.abs((scene.daily ? undefined : numbersIn("t")[index]) ?? start), () => pane.draw());
  const smooth = scene.kind === "people";
  pane.clock.configure({ moments: scene.moments, daily: scene.daily, smooth, rate: smooth ? 0.7 : scene.daily ? 8 : 3 });
  if (!pane.clock.node.isConnected) pane.node.append(pane.clock.node);
}

export async function show({ parentElement, data: { sent, ...scene }, setTriggerValue }) {
  if (!parentElement.map) {
    const fresh = (parentElement.map = { root: element("div", { className: "wm" }), panes: [], path: location.pathname });
    parentElement.append(fresh.root);
    fresh.timer = setInterval(() => [remember, fill].forEach((step) => step(fresh)), 400);
    document.addEventListener("keydown", (fresh.onKey = (event) => onEnter(fresh, event)), true);
  }
  const map = parentElement.map;
  if (sent < map.sent) return; // scenes that wait for this code to load arrive in any order
  map.sent = sent;
  map.pick = (id) => setTriggerValue("pick", { id });
  const text = JSON.stringify(scene);
  if (map.latest === text) return;
  map.latest = text;
  map.below = scene.below ?? 0;
  if (numbersIn("district").length === 2 && !chosenPlaces.has(scene.place)) chosenPlaces.set(scene.place, numbersIn("district"));
  map.root.classList.toggle("wm-short", Boolean(scene.short));
  try {
    const drawing = await DRAWINGS[scene.kind](scene);
    if (map.latest !== text) return;
    const count = scene.clocks?.length || 1;
    for (const pane of map.panes.splice(count)) pane.remove();
    while (map.panes.length < count) map.panes.push(Pane.open(map.root));
    map.panes.forEach((pane, index) => {
      pane.onClick = (info) => {
        const id = drawing.pick?.(info);
        if (id !== undefined) map.pick(id);
      };
      setClock(pane, scene, index);
      fill(map);
      pane.show(scene, drawing, savedCamera(scene));
      // A link's own camera goes before the first focus.
      const isNew = map.focus ? `${scene.focus}` !== map.focus : !pane.camera.moved;
      if (scene.focus && (isNew || !pane.camera.moved)) pane.move(pane.whole(scene.focus), false);
    });
    map.focus = `${scene.focus}`;
  } catch (error) {
    console.error(error);
    (map.panes[0]?.note ?? map.root).textContent = `The map could not be drawn. ${error.message ?? ""}`;
  }
}

/** Streamlit also calls this for a scene that was overtaken while it loaded, and then the map must stay. */
export function remove({ parentElement }) {
  const map = parentElement.map;
  if (!map || parentElement.isConnected) return;
  clearInterval(map.timer);
  document.removeEventListener("keydown", map.onKey, true);
  for (const pane of map.panes) pane.remove();
  map.root.remove();
  map.latest = parentElement.map = undefined;
}
